package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// soughtWord has only common letters, and few enough lines for search to show all.
const soughtWord = "reentrant"

// searchGoSource races grsc's search tool against ripgrep in Go's source tree.
func searchGoSource(ctx context.Context, ws *workspace) (results, error) {
	out, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	tree, err := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(out)), "src"))
	if err != nil {
		return nil, err
	}
	want, err := linesWith(tree, soughtWord)
	if err != nil {
		return nil, err
	}
	searching := func(f *fixture) invocation {
		f.mock.firstReply = callEvents(1, "search", `{"pattern":"`+soughtWord+`"}`)
		e := grsc(f)
		e.args = append([]string{"--read=" + tree}, e.args...)
		e.check = func() error { return sameLines(f.mock.lastMessage(), tree, want) }
		return e
	}
	ripgrep := func(f *fixture) invocation {
		check := func() error { return sameLines(f.stdout.String(), tree, want) }
		return invocation{name: "rg", args: []string{"--line-number", "--no-heading", soughtWord, tree}, check: check}
	}
	return race(job{runs: 51, chunks: 8}, searching, ripgrep)(ctx, ws)
}

// linesWith returns, as path:line, where the text files below dir hold word.
func linesWith(dir, word string) (places []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.Contains("/"+path, "/.") {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		if bytes.IndexByte(data, 0) >= 0 {
			return nil
		}
		for i, line := range bytes.Split(data, []byte("\n")) {
			if bytes.Contains(line, []byte(word)) {
				places = append(places, fmt.Sprintf("%s:%d", path, i+1))
			}
		}
		return err
	})
	slices.Sort(places)
	return places, err
}

// sameLines fails unless output names exactly the wanted places below dir.
func sameLines(output, dir string, want []string) error {
	var got []string
	for line := range strings.Lines(output) {
		_, line, isMatch := strings.Cut(line, filepath.Base(dir)+"/")
		if fields := strings.SplitN(line, ":", 3); isMatch && len(fields) == 3 && strings.Contains(fields[2], soughtWord) {
			got = append(got, fields[0]+":"+fields[1])
		}
	}
	slices.Sort(got)
	if len(want) == 0 || !slices.Equal(got, want) {
		return fmt.Errorf("wrong lines: %d, want %d", len(got), len(want))
	}
	return nil
}

// lastMessage returns the text that the last request ends with.
func (m *mock) lastMessage() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var req struct{ Messages []message }
	if json.Unmarshal(m.body.Bytes(), &req) != nil || len(req.Messages) == 0 {
		return ""
	}
	return req.Messages[len(req.Messages)-1].Content.text
}
