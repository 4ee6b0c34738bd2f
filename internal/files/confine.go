package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

const (
	maxPath  = 4096
	maxLinks = 40
)

// A refusal is the reason for not opening a path.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errOutside refusal = "it is outside the permitted folder"
	errHidden  refusal = "dotfiles are not readable"
	errSpecial refusal = "it is not a regular file or a folder"
	errLoop    refusal = "too many symbolic links"
	errChanged refusal = "it changed while being opened"
)

// OpenUnder opens a regular file or a folder inside dir, which is absolute and free
// of links. The path is absolute or relative to dir. It may not leave dir or
// pass through a dotfile below it, even by way of a link. Nothing outside dir
// is examined, so an error does not tell what exists there.
func OpenUnder(dir, path string) (*os.File, error) {
	if len(path) > maxPath {
		return nil, fmt.Errorf("cannot read a path longer than %d bytes", maxPath)
	}
	f, err := open(dir, path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %q: %w", path, withoutPath(err))
	}
	return f, nil
}

// Hidden reports whether OpenUnder refuses every file or folder of this name.
func Hidden(name string) bool {
	// Windows also knows .env by a short name, such as ENV~1.
	mayBeShortName := runtime.GOOS == "windows" && strings.Contains(name, "~")
	return strings.HasPrefix(name, ".") || mayBeShortName
}

func open(dir, path string) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	r := resolver{root: root}
	name, err := r.resolve(".", path)
	if err != nil {
		return nil, err
	}
	checked, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !checked.Mode().IsRegular() && !checked.IsDir() {
		return nil, errSpecial
	}
	// A FIFO that has just taken the file's place must not block.
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(checked, opened) {
		f.Close()
		return nil, errChanged
	}
	return f, nil
}

// A resolver follows links by hand, since os.Root would follow one to a dotfile.
type resolver struct {
	root  *os.Root
	links int // followed so far
}

// resolve returns the link-free name, within the root, of path as seen from
// the folder at.
func (r *resolver) resolve(at, path string) (string, error) {
	const separator = string(filepath.Separator)
	path = filepath.FromSlash(path)
	if filepath.VolumeName(path) != "" || strings.HasPrefix(path, separator) {
		prefix := strings.TrimSuffix(r.root.Name(), separator) + separator
		below, inside := strings.CutPrefix(path+separator, prefix)
		if !inside {
			return "", errOutside
		}
		at, path = ".", below
	}
	for name := range strings.SplitSeq(path, separator) {
		next, err := r.step(at, name)
		if err != nil {
			return "", err
		}
		at = next
	}
	return at, nil
}

// step is resolve for a single name.
func (r *resolver) step(at, name string) (string, error) {
	next := filepath.Join(at, name)
	switch {
	case name == ".." && at == ".":
		return "", errOutside
	case name == "", name == ".", name == "..":
		return next, nil
	case Hidden(name):
		return "", errHidden
	}
	info, err := r.root.Lstat(next)
	// A junction on Windows is irregular.
	if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		return next, err
	}
	r.links++
	if r.links > maxLinks {
		return "", errLoop
	}
	target, err := r.root.Readlink(next)
	if err != nil {
		return "", err
	}
	return r.resolve(at, target)
}
