//go:build peers

package peers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// twice runs a conversation with an empty cache, and again with the tool list
// that the first run cached. One of the results must be a PNG image.
func twice(t *testing.T, name string, server func(*testing.T) entry, exchanges []exchange) {
	t.Run(name, func(t *testing.T) {
		p := newProject(t, server(t))
		first, second := p.converse(t, exchanges...), p.converse(t, exchanges...)
		if !strings.Contains(first.String(), "\nattached: image/png") {
			t.Errorf("no image reached the model:\n%s", first)
		}
		if first.String() != second.String() {
			t.Errorf("the first run sent\n%s\nand the second\n%s", first, second)
		}
	})
}

func TestMCPEverything(t *testing.T) {
	exchanges := []exchange{
		{"peer__echo", `{"message": "café \"天空\"\n🌍"}`, "Echo: café \"天空\"\n🌍"},
		{"peer__get-sum", `{"a": 19, "b": 23}`, "is 42"},
		{"peer__get-sum", `{"a": "many"}`, "Invalid arguments"},
		{"peer__get-structured-content", `{"location": "Chicago"}`, `"humidity"`},
		{"peer__get-resource-links", `{"count": 1}`, "demo://resource/"},
		{"peer__trigger-long-running-operation", `{"duration": 0.1, "steps": 2}`, "completed"},
		{"peer__get-tiny-image", `{}`, "MCP logo"},
	}
	remote := func(transport, mode, path string) func(*testing.T) entry {
		return func(t *testing.T) entry { return entry{Type: transport, URL: startEverything(t, mode) + path} }
	}
	twice(t, "stdio", func(t *testing.T) entry { return node(t, "server-everything", "stdio") }, exchanges)
	twice(t, "http", remote("http", "streamableHttp", "/mcp"), exchanges)
	twice(t, "sse", remote("sse", "sse", "/sse"), exchanges)
	twice(t, "http at an sse address", remote("http", "sse", "/sse"), exchanges)
}

func TestMCPGoSDK(t *testing.T) {
	exchanges := []exchange{
		{"peer__test_simple_text", `{}`, "a simple text response"},
		{"peer__test_embedded_resource", `{}`, "This is an embedded resource"},
		{"peer__test_error_handling", `{}`, "intentionally returns an error"},
		{"peer__test_x_mcp_header", `{"region": "São Paulo", "level": 3}`, "region=São Paulo"},
		{"peer__test_image_content", `{}`, ""},
	}
	remote := func(args ...string) func(*testing.T) entry {
		return func(t *testing.T) entry { return entry{Type: "http", URL: startGoSDK(t, args...) + "/mcp"} }
	}
	twice(t, "stdio", func(t *testing.T) entry { return entry{Command: goSDK(t)} }, exchanges)
	twice(t, "modern http", remote(), exchanges)
	twice(t, "legacy http", remote("-stateless=false"), exchanges)
}

func TestMCPFilesystem(t *testing.T) {
	p := newProject(t, node(t, "server-filesystem", "."))
	p.write(t, "large.txt", strings.Repeat("a line of text\n", 100_000))
	outside := filepath.Join(t.TempDir(), "outside.txt")
	for _, text := range []string{"first", "second"} {
		request := p.converse(t,
			exchange{"peer__write_file", `{"path": "note.txt", "content": "` + text + `"}`, "note.txt"},
			exchange{"peer__read_text_file", `{"path": "note.txt"}`, text},
			exchange{"peer__list_directory", `{"path": "."}`, "[FILE] note.txt"},
			exchange{"peer__read_text_file", `{"path": "` + outside + `"}`, "Access denied"},
			exchange{"peer__read_text_file", `{"path": "large.txt"}`, "a line of text\n"},
		)
		if n := len(request.Messages[len(request.Messages)-1].Text.String()); n < 250<<10 || n > 257<<10 {
			t.Errorf("the large file reached the model as %d bytes, want about 256 KiB", n)
		}
	}
}

// Once the server can no longer start, its tools can only come from the cache.
func TestMCPRememberedList(t *testing.T) {
	server := node(t, "server-everything", "stdio")
	wrapper := []string{"-c", `test ! -e broken && exec "$0" "$@"`, server.Command}
	p := newProject(t, entry{Command: "sh", Args: append(wrapper, server.Args...)})
	live := p.converse(t, exchange{"peer__echo", `{"message": "hello"}`, "Echo: hello"})

	p.write(t, "broken", "")
	if got, request := p.run(t, "text Done."); got.status != 0 || !slices.Equal(request.Tools, live.Tools) {
		t.Errorf("offered %v, want %v: %+v", request.Tools, live.Tools, got)
	}
	if got, _ := p.run(t, `call peer__echo {"message": "hello"}`); got.status != 69 || !strings.Contains(got.stderr, "peer") {
		t.Errorf("calling the broken server: %+v", got)
	}
}

// The example runs as it is. The real npx, offline, finds the pinned package
// in a node_modules above the example's folder.
func TestMCPExample(t *testing.T) {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Symlink(installed(t, "npm/node_modules"), filepath.Join(parent, "node_modules")))
	p := &project{
		dir:  filepath.Join(parent, "tools"),
		args: []string{"./ask-files.grsc", "Which server does this folder use?"},
		env: []string{
			"PATH=" + installed(t, "node/bin") + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
			"npm_config_offline=true", "npm_config_update_notifier=false",
		},
	}
	must(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(root, "examples", "tools"))))
	want := []string{
		"exit", "files__directory_tree", "files__get_file_info", "files__list_allowed_directories",
		"files__list_directory", "files__list_directory_with_sizes", "files__read_file", "files__read_media_file",
		"files__read_multiple_files", "files__read_text_file", "files__search_files", "write",
	}
	for range 2 {
		request := p.converse(t,
			exchange{"files__read_text_file", `{"path": ".mcp.json"}`, "server-filesystem"},
			exchange{"files__write_file", `{"path": "new.txt", "content": "x"}`, ""},
		)
		if got := slices.Sorted(slices.Values(request.Tools)); !slices.Equal(got, want) {
			t.Errorf("offered %v, want %v", got, want)
		}
		if _, err := os.Stat(filepath.Join(p.dir, "new.txt")); err == nil {
			t.Error("a tool that was not offered wrote a file")
		}
	}
}
