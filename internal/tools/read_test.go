//go:build unix

package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/run"
)

const png = "\x89PNG\r\n\x1a\n\x00"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes a folder of files, in which those with a shebang are executable.
func folder(t *testing.T, files map[string]string) string {
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir := filepath.Join(base, "skill")
	for name, text := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o600)
		if strings.HasPrefix(text, "#!") {
			mode = 0o700
		}
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), mode))
	}
	return dir
}

func call(t *testing.T, tool run.Tool, arguments string) run.Result {
	t.Helper()
	result, err := tool.Call(t.Context(), arguments)
	must(t, err)
	if len(result.Text) > run.MaxResult || !utf8.ValidString(result.Text) {
		t.Errorf("the result, of %d bytes, is too long or not UTF-8", len(result.Text))
	}
	return result
}

func expect(t *testing.T, got run.Result, failed bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if got.Failed != failed || !strings.Contains(got.Text, part) {
			t.Errorf("got %.200q, failed %t; want %q, failed %t", got.Text, got.Failed, part, failed)
		}
	}
}

func readPath(t *testing.T, dir, path string) run.Result {
	t.Helper()
	quoted, _ := json.Marshal(path)
	return call(t, Folder{Dir: dir}.Read(), fmt.Sprintf(`{"path":%s}`, quoted))
}

func TestReadText(t *testing.T) {
	dir := folder(t, map[string]string{"a": "\uFEFFone\r\n", "sub/b": "caf\xe9", ".env": "", ".git/config": ""})
	for path, want := range map[string]string{"a": "one\r\n", dir + "/sub/b": "caf\uFFFD", ".": "a\nsub/", dir + "/sub": "b"} {
		if got := readPath(t, dir, path); got.Text != want || got.Failed {
			t.Errorf("%s: got %+v, want %q", path, got, want)
		}
	}
}

func TestReadLimits(t *testing.T) {
	files := map[string]string{"long": "a" + strings.Repeat("é", maxImage), "small": png, "huge": png}
	for i := range maxEntries + 1 {
		files[fmt.Sprint("many/", i)] = ""
	}
	dir := folder(t, files)
	must(t, os.Truncate(dir+"/huge", 1<<30))
	expect(t, readPath(t, dir, "long"), false, "é\n[cut: the file has 6291457 bytes")
	expect(t, readPath(t, dir, "many"), false, "[cut: the folder has 1001 entries")
	expect(t, readPath(t, dir, "huge"), true, "the limit is 3 MiB")
	if images := readPath(t, dir, "small").Media; len(images) != 1 || images[0].MediaType != "image/png" || string(images[0].Data) != png {
		t.Errorf("got images %+v", images)
	}
}

func TestReadRefuses(t *testing.T) {
	dir := folder(t, map[string]string{"../secret": "x", ".env": "x", "zip": "PK\x03\x04\x00", "pdf": "%PDF-1.4", "wide": "\xff\xfea\x00"})
	must(t, os.Symlink("../secret", dir+"/out"))
	must(t, os.Symlink(".env", dir+"/env"))
	for path, want := range map[string]string{
		"..": "outside", "../secret": "outside", filepath.Dir(dir) + "/secret": "outside", "out": "outside",
		".env": "dotfiles", "env": "dotfiles", "zip": "application/zip", "pdf": "application/pdf", "wide": "UTF-16", "missing": "no such file",
	} {
		expect(t, readPath(t, dir, path), true, want)
	}
	for _, arguments := range []string{`{}`, `{"path":null}`, `{"path":1}`, `{"file":"zip"}`} {
		expect(t, call(t, Folder{Dir: dir}.Read(), arguments), true, "path")
	}
}

func TestSurvey(t *testing.T) {
	for name, want := range map[string]struct{ files, scripts bool }{
		".hook.sh": {}, "LICENSE": {true, false}, "references/a.md": {true, false}, "next.js/a.md": {true, false},
		"Scripts/a": {true, true}, "bin/a": {true, true}, "fill.PY": {true, true},
	} {
		if got := Survey(folder(t, map[string]string{"SKILL.md": "", name: ""}), "SKILL.md", nil); got.HasFiles != want.files || got.HasScripts != want.scripts {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if !Survey(folder(t, map[string]string{"tool": "#!/bin/sh"}), "SKILL.md", nil).HasScripts {
		t.Error("missed an executable")
	}
}

func TestSharedFolderFollowsNoLinkToAnotherEntry(t *testing.T) {
	dir := folder(t, map[string]string{"SKILL.md": "", "refs/a.md": "ours", "taxes": "theirs"})
	for link, target := range map[string]string{"refs/out": "../taxes", "refs/top": "..", "refs/in": "a.md"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	tool := Survey(dir, "SKILL.md", func(entry string) bool { return entry == "refs" }).Read()
	const foreign = "no part of the skill"
	for path, want := range map[string]string{"refs/in": "ours", "refs/out": foreign, "refs/top/taxes": foreign, "refs/top": "refs/"} {
		result := call(t, tool, fmt.Sprintf(`{"path":%q}`, path))
		expect(t, result, want == foreign, want)
		if strings.Contains(result.Text, "theirs") || strings.Contains(result.Text, "\ntaxes") {
			t.Errorf("%s gave %q", path, result.Text)
		}
	}
}
