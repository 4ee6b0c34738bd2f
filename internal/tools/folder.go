package tools

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
)

// A Folder is what a skill brings with it.
type Folder struct {
	Dir        string        // absolute and free of links
	HasFiles   bool          // anything besides the skill's own file and dotfiles
	HasScripts bool          // a scripts or bin folder, or a script beside the skill's file
	Withheld   []fs.FileInfo // files that are not served, under any name

	shared  bool     // the folder is not the skill's alone, so only entries are served
	entries []string // the skill's, at the top level
}

// Survey looks at the top level of dir, the folder that holds skillFile. If
// names is not nil, only the entries that it accepts belong to the skill.
func Survey(dir, skillFile string, names func(entry string) bool) Folder {
	found := Folder{Dir: dir, shared: names != nil}
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed offers nothing
	for _, entry := range entries {
		name := entry.Name()
		// Test cases do not count, so that adding one does not change the run.
		isCase := strings.EqualFold(filepath.Ext(name), ".test") || name == "evals"
		isSkillFile := strings.EqualFold(name, filepath.Base(skillFile))
		isForeign := found.shared && !names(name)
		if isCase || isSkillFile || isForeign || files.Hidden(name) {
			continue
		}
		found.entries = append(found.entries, name)
		found.HasFiles = true
		found.HasScripts = found.HasScripts || holdsProgram(entry)
	}
	return found
}

// open opens a file or folder that d serves.
func (d Folder) open(path string) (*os.File, error) {
	f, err := d.openOwn(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil || slices.ContainsFunc(d.Withheld, func(w fs.FileInfo) bool { return os.SameFile(w, info) }) {
		f.Close()
		return nil, fmt.Errorf("cannot read %q: it is no part of the task", path)
	}
	return f, nil
}

func (d Folder) openOwn(path string) (*os.File, error) {
	if !d.shared {
		return files.OpenUnder(d.Dir, path)
	}
	foreign := fmt.Errorf("cannot read %q: it is no part of the skill, which has only %s", path, strings.Join(d.entries, ", "))
	// The path is judged as it is written, so that no error tells what else the
	// folder holds, and again once its links are resolved.
	path = filepath.Clean(path)
	if !d.serves(path) {
		return nil, foreign
	}
	f, err := files.OpenUnder(d.Dir, path)
	if err == nil && !d.serves(f.Name()) {
		f.Close()
		return nil, foreign
	}
	return f, err
}

// serves reports whether a path, absolute or relative to d, is d itself or lies
// in one of the skill's entries. It follows no link.
func (d Folder) serves(path string) bool {
	if !d.shared {
		return true
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.Dir, path)
	}
	below, err := filepath.Rel(d.Dir, path)
	top, _, _ := strings.Cut(below, string(filepath.Separator))
	isServed := top == "." || slices.Contains(d.entries, top)
	return err == nil && isServed
}

// Programs returns the paths of the skill's executable files: those in its
// scripts and bin folders, and the scripts beside its own file.
func (d Folder) Programs() []string {
	if !d.HasScripts {
		return nil
	}
	var paths []string
	for _, name := range d.entries {
		path := filepath.Join(d.Dir, name)
		info, err := os.Lstat(path)
		if err != nil || !holdsProgram(fs.FileInfoToDirEntry(info)) {
			continue
		}
		paths = append(paths, path)
		inner, _ := os.ReadDir(path) // a script has no entries
		for _, entry := range inner {
			if !files.Hidden(entry.Name()) {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Lstat(path) // a link could be a shell under another name
		return err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0
	})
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
