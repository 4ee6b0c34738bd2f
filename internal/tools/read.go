// Package tools lets a model act: read opens the files of a skill, and run
// starts the programs that the user permits.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	maxText    = run.MaxResult - 1<<10 // leaves room for the note that the text is cut
	maxImage   = 3 << 20               // in base64 this stays within the 5 MB that providers accept
	maxEntries = 1000
)

// Read returns the tool that reads and lists inside dir, which is absolute and
// free of links.
func Read(dir string) run.Tool {
	return run.Tool{
		Tool: chat.Tool{
			Name:        "read",
			Description: fmt.Sprintf("Read a text file or an image, or list a folder, inside this skill's folder, %s. Dotfiles and anything outside it cannot be read. Text is cut after %d KiB.", dir, maxText>>10),
			Schema:      json.RawMessage(`{"type":"object","properties":{"path":{"type":"string","description":"absolute, or relative to the skill's folder, which is \".\""}},"required":["path"]}`),
		},
		ReadOnly: true,
		Call: func(_ context.Context, arguments string) (run.Result, error) {
			args, err := run.DecodeArguments(arguments, "path")
			if err != nil {
				return run.Failf("%v", err), nil
			}
			var path *string
			err = json.Unmarshal(args["path"], &path)
			if err != nil || path == nil {
				return run.Failf("path must be a string"), nil
			}
			f, err := files.OpenUnder(dir, *path)
			if err != nil {
				return run.Failf("%v", err), nil
			}
			defer f.Close()
			result, err := contents(f, filepath.Base(*path))
			if err != nil {
				return run.Failf("cannot read %q: %v", *path, err), nil
			}
			return result, nil
		},
	}
}

func contents(f *os.File, name string) (run.Result, error) {
	info, err := f.Stat()
	if err != nil {
		return run.Result{}, err
	}
	if info.IsDir() {
		return list(f)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxImage))
	if err != nil {
		return run.Result{}, err
	}
	file := chat.Attachment{Name: name, MediaType: http.DetectContentType(data), Data: data}
	isImage := file.Kind() == chat.Image
	hasNUL := bytes.IndexByte(data, 0) >= 0
	isUnknownBinary := file.MediaType == "application/octet-stream" && !utf8.Valid(data)
	switch {
	case isImage && info.Size() > maxImage:
		return run.Result{}, fmt.Errorf("the image has %d bytes, and the limit is %d MiB", info.Size(), maxImage>>20)
	case isImage:
		return run.Result{Text: "[an image, attached below]", Images: []chat.Attachment{file}}, nil
	case strings.Contains(file.MediaType, "utf-16"):
		return run.Result{}, fmt.Errorf("it is %s, and text must be UTF-8", file.MediaType)
	case file.Kind() == chat.PDF, hasNUL, isUnknownBinary:
		return run.Result{}, fmt.Errorf("it is binary data (%d bytes), not text or an image", info.Size())
	}
	text := validText(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(text) > maxText || info.Size() > maxImage {
		text = strings.ToValidUTF8(text[:min(len(text), maxText)], "")
		text += fmt.Sprintf("\n[cut: the file has %d bytes, and the limit is %d KiB]", info.Size(), maxText>>10)
	}
	return run.Result{Text: text}, nil
}

// list names a folder's entries, one to a line, with a slash after each folder.
func list(folder *os.File) (run.Result, error) {
	entries, err := folder.ReadDir(0)
	if err != nil {
		return run.Result{}, err
	}
	var lines []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case files.Hidden(name):
		case entry.IsDir():
			lines = append(lines, name+"/")
		default:
			lines = append(lines, name)
		}
	}
	slices.Sort(lines)
	if n := len(lines); n > maxEntries {
		lines = append(lines[:maxEntries], fmt.Sprintf("[cut: the folder has %d entries, and the limit is %d]", n, maxEntries))
	}
	return run.Result{Text: validText([]byte(strings.Join(lines, "\n")))}, nil
}

func validText(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

// A Folder says what a skill brings with it.
type Folder struct {
	HasFiles   bool // anything besides the skill's own file and dotfiles
	HasScripts bool // a scripts or bin folder, or a script beside the skill's file
}

// Survey looks at the top level of dir, the folder that holds skillFile.
func Survey(dir, skillFile string) Folder {
	var found Folder
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed offers nothing
	for _, entry := range entries {
		name := entry.Name()
		// Test cases do not count, so that recording one does not change the run.
		isCase := strings.EqualFold(filepath.Ext(name), ".test")
		isSkillFile := strings.EqualFold(name, filepath.Base(skillFile))
		if isCase || isSkillFile || files.Hidden(name) {
			continue
		}
		found.HasFiles = true
		found.HasScripts = found.HasScripts || holdsProgram(entry)
	}
	return found
}

func holdsProgram(entry fs.DirEntry) bool {
	name := strings.ToLower(entry.Name())
	namesProgramFolder := name == "scripts" || name == "bin"
	if namesProgramFolder && !entry.Type().IsRegular() {
		return true
	}
	switch filepath.Ext(name) {
	case ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1":
		return !entry.IsDir()
	case "":
		// The executable bit counts only without an extension, because some
		// file systems set it on every document.
		info, err := entry.Info()
		return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	return false
}
