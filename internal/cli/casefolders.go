package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/casefile"
)

// caseFolders finds the paths of a case's command: among its own files, which
// are then written to a temporary folder, or else beside it.
type caseFolders struct {
	beside string
	files  []casefile.Section
	temp   string
	err    error
}

func (f *caseFolders) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	} else if path == "" {
		return f.beside
	}
	holds := func(s casefile.Section) bool {
		within, err := filepath.Rel(path, s.Name)
		return err == nil && filepath.IsLocal(within)
	}
	if !slices.ContainsFunc(f.files, holds) {
		return filepath.Join(f.beside, path)
	}
	if f.temp == "" {
		f.err = f.write()
	}
	return filepath.Join(f.temp, path)
}

func (f *caseFolders) write() (err error) {
	if f.temp, err = os.MkdirTemp("", "grsc"); err != nil {
		return err
	}
	for _, file := range f.files {
		path := filepath.Join(f.temp, file.Name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file.Data), 0o600))
	}
	return err
}

// forget takes the folders out of a message, so that it is the same anywhere.
func (f *caseFolders) forget(message string) string {
	for _, dir := range []string{f.temp, f.beside} {
		if dir != "" && dir != "." {
			message = strings.ReplaceAll(message, "grsc: "+dir+string(filepath.Separator), "grsc: ")
		}
	}
	return message
}

func (f *caseFolders) remove() {
	if f.temp != "" {
		os.RemoveAll(f.temp)
	}
}
