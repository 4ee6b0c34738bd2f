// Package tools lets a model act: read opens the files of a skill, and run
// starts the programs that the user permits.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	maxText    = run.MaxResult - 1<<10 // leaves room for the note that the text is cut
	maxImage   = 3 << 20               // in base64 this stays within the 5 MB that providers accept
	maxEntries = 1000
)

// Read returns the tool that reads and lists what d serves.
func (d Folder) Read() run.Tool {
	return run.Tool{
		Tool: chat.Tool{
			Name:        "read",
			Description: fmt.Sprintf("Read a text file or an image, or list a folder, inside this skill's folder, %s. Dotfiles and anything outside it cannot be read. Text is cut after %d KiB.", d.Dir, maxText>>10),
			Schema:      json.RawMessage(`{"type":"object","properties":{"path":{"type":"string","description":"absolute, or relative to the skill's folder, which is \".\""}},"required":["path"]}`),
		},
		ReadOnly: true,
		Refuses: func(arguments string) bool {
			path, err := decodePath(arguments)
			if err != nil {
				return true
			}
			f, err := d.open(path)
			if err == nil {
				f.Close()
			}
			return err != nil && !errors.Is(err, fs.ErrNotExist)
		},
		Call: func(_ context.Context, arguments string) (run.Result, error) {
			path, err := decodePath(arguments)
			if err != nil {
				return run.Failf("%v", err), nil
			}
			f, err := d.open(path)
			if err != nil {
				return run.Failf("%v", err), nil
			}
			defer f.Close()
			result, err := d.contents(f, filepath.Base(path))
			if err != nil {
				return run.Failf("cannot read %q: %v", path, err), nil
			}
			return result, nil
		},
	}
}

func decodePath(arguments string) (string, error) {
	args, err := run.DecodeArguments(arguments, "path")
	if err != nil {
		return "", err
	}
	var path *string
	err = json.Unmarshal(args["path"], &path)
	if err != nil || path == nil {
		return "", errors.New("path must be a string")
	}
	return *path, nil
}

func (d Folder) contents(f *os.File, name string) (run.Result, error) {
	info, err := f.Stat()
	if err != nil {
		return run.Result{}, err
	}
	if info.IsDir() {
		return d.list(f)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxImage))
	if err != nil {
		return run.Result{}, err
	}
	kind := files.Identify(data)
	file := chat.Attachment{Name: name, MediaType: kind, Data: data}
	isImage := file.Kind() == chat.Image
	switch {
	case isImage && info.Size() > maxImage:
		return run.Result{}, fmt.Errorf("the image has %d bytes, and the limit is %d MiB", info.Size(), maxImage>>20)
	case isImage:
		return run.Result{Text: "[an image, attached below]", Media: []chat.Attachment{file}}, nil
	case kind != files.UTF8 && kind != files.OtherText:
		return run.Result{}, fmt.Errorf("it is %s (%d bytes), not UTF-8 text or a PNG, JPEG, GIF or WebP image", kind, info.Size())
	}
	text := validText(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(text) > maxText || info.Size() > maxImage {
		text = strings.ToValidUTF8(text[:min(len(text), maxText)], "")
		text += fmt.Sprintf("\n[cut: the file has %d bytes, and the limit is %d KiB]", info.Size(), maxText>>10)
	}
	return run.Result{Text: text}, nil
}

// list names a folder's entries, one to a line, with a slash after each folder.
func (d Folder) list(folder *os.File) (run.Result, error) {
	entries, err := folder.ReadDir(0)
	if err != nil {
		return run.Result{}, err
	}
	var lines []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case files.Hidden(name), !d.serves(filepath.Join(folder.Name(), name)):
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
