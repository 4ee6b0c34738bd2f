package garrascript

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/aldrinleal/garrascript/"

// layers orders the packages that grsc is built from. Each may import only
// those of the layers before its own. A name stands for its subfolders too.
var layers = [][]string{
	{"internal/status", "internal/typo", "internal/lines", "internal/await", "internal/shebang", "internal/walk", "internal/peek", "openrouter/chat"},
	{"docopt", "yamlfm", "internal/jsonscan", "internal/sse", "internal/child", "internal/table"},
	{"internal/secret", "internal/web", "internal/files", "internal/casefile", "internal/jsonschema", "internal/sandbox"},
	{"internal/console", "internal/store", "openrouter/internal"},
	{"script", "openrouter", "openrouter/anthropic", "openrouter/responses", "openrouter/ollama", "mcp", "internal/completion"},
	{"internal/run", "internal/stdin", "internal/oauth"},
	{"internal/environ", "internal/mcptools", "internal/batch", "internal/conversation", "internal/runlog"},
	{"internal/provider", "internal/tools", "internal/filetools"},
	{"internal/settings", "internal/trust"},
	{"internal/session"},
	{"internal/live", "internal/replay", "internal/cache", "internal/eval"},
	{"internal/cli"},
	{"cmd/grsc"},
}

// only narrows what some packages may import.
var only = map[string][]string{
	"script":       {"docopt", "yamlfm", "internal/typo", "internal/jsonscan", "internal/shebang"},
	"internal/run": {"openrouter/chat", "internal/status", "internal/jsonscan"},
}

func layerOf(pkg string) int {
	for pkg != "" {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) }); i >= 0 {
			return i
		}
		pkg = pkg[:max(strings.LastIndex(pkg, "/"), 0)]
	}
	return -1
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", `{{if not .Standard}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./cmd/grsc").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range paths[1:] {
			dep, ours := strings.CutPrefix(imported, module)
			if !ours || strings.HasPrefix(dep, pkg+"/") {
				continue
			}
			allowed, narrowed := only[pkg]
			isBarred := narrowed && !slices.Contains(allowed, dep)
			if isBarred || layerOf(dep) >= layerOf(pkg) {
				t.Errorf("%s imports %s", pkg, dep)
			}
		}
	}
}
