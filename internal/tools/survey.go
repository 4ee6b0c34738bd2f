package tools

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
)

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
		isCase := strings.EqualFold(filepath.Ext(entry.Name()), ".test") // recording one must not change the run
		if !isCase && !files.Hidden(entry.Name()) && !strings.EqualFold(entry.Name(), filepath.Base(skillFile)) {
			found.HasFiles = true
			found.HasScripts = found.HasScripts || holdsProgram(entry)
		}
	}
	return found
}

func holdsProgram(entry fs.DirEntry) bool {
	name := strings.ToLower(entry.Name())
	if !entry.Type().IsRegular() && (name == "scripts" || name == "bin") {
		return true
	}
	switch filepath.Ext(name) {
	case ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1":
		return !entry.IsDir()
	case "": // some file systems mark every document executable
		info, err := entry.Info()
		return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	return false
}
