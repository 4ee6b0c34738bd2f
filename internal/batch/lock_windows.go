package batch

import (
	"os"
	"path/filepath"
	"syscall"
)

// A lockedFile is open to this run alone, until it is closed. Windows cannot
// replace an open file, so the lock is an unshared file beside it, which the
// system removes when the run ends in any way.
type lockedFile struct {
	*os.File
	path string // with symbolic links followed
	lock syscall.Handle
}

// openLocked opens or creates a file, or fails with errLocked.
func openLocked(name string) (*lockedFile, error) {
	const (
		deleteOnClose    = 0x04000000
		sharingViolation = syscall.Errno(32)
	)
	path, err := filepath.EvalSymlinks(name)
	if err != nil {
		path = name // it does not exist yet
	}
	lockName, err := syscall.UTF16PtrFromString(path + ".grsc-lock")
	if err != nil {
		return nil, err
	}
	lock, err := syscall.CreateFile(lockName, syscall.GENERIC_WRITE, 0, nil, syscall.OPEN_ALWAYS, syscall.FILE_ATTRIBUTE_HIDDEN|deleteOnClose, 0)
	if err == sharingViolation {
		return nil, errLocked
	} else if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		syscall.CloseHandle(lock)
		return nil, err
	}
	return &lockedFile{file, path, lock}, nil
}

func (f *lockedFile) Close() error {
	defer syscall.CloseHandle(f.lock)
	return f.File.Close()
}

// keepOwner does nothing: a new file takes its folder's access list.
func keepOwner(*os.File, os.FileInfo) {}
