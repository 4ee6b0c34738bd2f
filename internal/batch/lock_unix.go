//go:build unix

package batch

import (
	"os"
	"path/filepath"
	"syscall"
)

// A lockedFile is open to this run alone, until it is closed.
type lockedFile struct {
	*os.File
	path string // with symbolic links followed
}

// openLocked opens or creates a file, or fails with errLocked.
func openLocked(name string) (*lockedFile, error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	path, err := lock(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return &lockedFile{file, path}, nil
}

func lock(file *os.File) (path string, err error) {
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == syscall.EWOULDBLOCK {
		return "", errLocked
	} else if err != nil {
		return "", os.NewSyscallError("flock", err)
	}
	if path, err = filepath.EvalSymlinks(file.Name()); err != nil {
		return "", err
	}
	// Another run may have replaced the file since it was opened.
	if named, err := os.Stat(path); err != nil || !os.SameFile(named, statFile(file)) {
		return "", errLocked
	}
	return path, nil
}

// keepOwner gives file the group and the owner in info, as far as it may.
func keepOwner(file *os.File, info os.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	file.Chown(-1, int(stat.Gid))
	file.Chown(int(stat.Uid), -1)
}
