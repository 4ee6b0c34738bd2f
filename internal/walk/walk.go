// Package walk lists the files below a folder, less dotfiles and what git ignores.
//
// It reads the .gitignore files in the folder and below it and, in a git work
// tree, those above it and .git/info/exclude. It runs no git and reads neither
// its index nor its configuration: a tracked file can be ignored, letter case
// always counts, and no user's own excludes change the result.
package walk

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A File is anything in a folder, other than a folder that is entered.
type File struct {
	Path string      // below the folder of the walk, with slashes
	Type fs.FileMode // as in [fs.DirEntry], so a link is a link

	parent *os.Root
	entry  fs.DirEntry
}

var errNotRegular = errors.New("it is not a regular file, or changed while being opened")

// Open opens a regular file, and refuses any other. It must be called before
// the walk goes on. The open file can be read at any time, by any goroutine.
func (f File) Open() (*os.File, fs.FileInfo, error) {
	if !f.Type.IsRegular() {
		return nil, nil, failure(f.Path, errNotRegular)
	}
	// A FIFO that has just taken the file's place must not block.
	file, err := f.parent.OpenFile(f.entry.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, failure(f.Path, err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || !isEntry(f.parent, f.entry, info) {
		file.Close()
		return nil, nil, failure(f.Path, errNotRegular)
	}
	return file, info, nil
}

// isEntry reports whether what was opened is the entry itself. An os.Root
// would follow a link that has just taken its place, perhaps to a dotfile.
func isEntry(parent *os.Root, entry fs.DirEntry, opened fs.FileInfo) bool {
	// The listing has paid for this answer already.
	if listed, err := entry.Info(); err == nil && os.SameFile(listed, opened) {
		return true
	}
	// An editor may have saved the file since, by replacing it.
	current, err := parent.Lstat(entry.Name())
	return err == nil && os.SameFile(current, opened)
}

// Files yields the files below folder, whose name must be absolute and free of
// links. Each folder's entries come in the byte order of their names, and no link
// is followed. The folder itself is entered even if it is hidden or ignored.
// A folder below it that is among closed is yielded, and not entered.
//
// An error is an [*fs.PathError], whose path is absolute or below the folder. It
// stands for a folder whose entries or rules cannot be read, and the walk goes on
// without that folder.
func Files(folder *os.Root, closed ...fs.FileInfo) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		outer, names, err := rulesAbove(folder.Name())
		if err != nil {
			yield(File{}, err)
			return
		}
		w := walker{names: names, closed: closed, yield: yield}
		w.walk(folder, "", outer)
	}
}

// A walker holds the state of one walk. Its methods report whether to go on.
type walker struct {
	names  []string // the way from the work tree's top to the entry at hand
	closed []fs.FileInfo
	yield  func(File, error) bool
}

func (w *walker) isClosed(folder fs.DirEntry) bool {
	info, err := folder.Info()
	return err == nil && slices.ContainsFunc(w.closed, func(closed fs.FileInfo) bool { return os.SameFile(closed, info) })
}

// walk yields the files below dir. Their paths start with prefix.
func (w *walker) walk(dir *os.Root, prefix string, rules *ruleSet) bool {
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return w.yield(File{}, failure(strings.TrimSuffix(prefix, "/"), err))
	}
	if slices.ContainsFunc(entries, isGits) {
		rules, err = rules.enter(filepath.Clean(dir.Name()), len(w.names))
		if err != nil {
			return w.yield(File{}, err)
		}
	}
	depth := len(w.names)
	for _, entry := range entries {
		name := entry.Name()
		w.names = append(w.names[:depth], name)
		goOn := true
		switch {
		case strings.HasPrefix(name, "."), rules.ignores(w.names, entry.IsDir()):
		case entry.IsDir() && !w.isClosed(entry):
			goOn = w.descend(dir, entry, prefix+name, rules)
		default:
			goOn = w.yield(File{Path: prefix + name, Type: entry.Type(), parent: dir, entry: entry}, nil)
		}
		if !goOn {
			return false
		}
	}
	return true
}

func isGits(entry fs.DirEntry) bool { return entry.Name() == gitName || entry.Name() == ignoreName }

// descend yields the files below a folder in parent.
func (w *walker) descend(parent *os.Root, entry fs.DirEntry, path string, rules *ruleSet) bool {
	// Without the dot, a FIFO that has just taken the folder's place would block.
	dir, err := parent.OpenRoot(entry.Name() + "/.")
	if err != nil {
		return w.yield(File{}, failure(path, err))
	}
	defer dir.Close()
	info, err := dir.Stat(".")
	if err == nil && !isEntry(parent, entry, info) {
		err = errors.New("it changed while being opened")
	}
	if err != nil {
		return w.yield(File{}, failure(path, err))
	}
	return w.walk(dir, path+"/", rules)
}

// failure returns the cause of err as an error about path.
func failure(path string, err error) error {
	var located *fs.PathError
	if errors.As(err, &located) {
		err = located.Err
	}
	return &fs.PathError{Op: "read", Path: path, Err: err}
}
