package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/aldrinleal/garrascript/internal/status"
)

// Replace gives the file at path new contents atomically: a reader sees the old
// contents or the new, even after a crash. A symbolic link is followed. A file
// that exists keeps its mode and, as far as the process may set it, its owner.
// A new file gets perm, less the umask.
//
// Any number of processes may replace one file at once, and the last one wins.
// A process that is killed meanwhile can leave a .tmp file beside it.
func Replace(path string, data []byte, perm fs.FileMode) error {
	path = followLinks(path)
	return replace(path, tempBeside(path), perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func tempBeside(path string) string { return fmt.Sprintf("%s.%d.tmp", path, rand.Uint64()) }

// Add makes the file at path atomically. If one is there, stays says whether it
// is left as it is, so among processes that race the first can win.
//
// Unlike [Replace] it does not wait for the disk. It is for files whose reader
// can tell that a crash of the system has damaged them.
func Add(path string, data []byte, stays func() bool) error {
	temp := tempBeside(path)
	defer os.Remove(temp)
	if err := os.WriteFile(temp, data, 0o666); err != nil {
		return err
	}
	if os.Link(temp, path) == nil || stays() {
		return nil
	}
	return os.Rename(temp, path)
}

// replace creates the file temp, has write fill it, and renames it to path.
// After a failure, path is as it was and temp is gone.
func replace(path, temp string, perm fs.FileMode, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if exists && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if exists {
		perm = 0o600 // private until it has the old file's owner and mode
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if exists {
		copyOwner(file, old)
		file.Chmod(old.Mode().Perm()) // fails only where files have no modes
	}
	err = writeAndClose(file, write)
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		os.Remove(temp)
	}
	return err
}

// writeAndClose returns once all that write wrote is on the disk.
func writeAndClose(file *os.File, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(file, 64<<10)
	err := write(buffer)
	if err == nil {
		err = buffer.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// followLinks returns the path of the file that path leads to, which need not
// exist yet.
func followLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		// filepath.Join would cancel a ".." against a folder that is itself a link.
		dir, _ := filepath.Split(path)
		target = dir + target
	}
	return followLinks(target)
}

// Unwritable returns the failure to write the file at path, with its status.
func Unwritable(path string, err error) error {
	return status.BadOutput.Errorf("%s could not be written: %w", path, withoutPath(err))
}
