package files

import (
	"os"
	"path/filepath"

	"github.com/aldrinleal/garrascript/internal/status"
)

// OpenConfined opens a file that lies under dir and is no dotfile.
func OpenConfined(dir, path string) (*os.File, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	return OpenUnder(dir, path)
}

// WorkingDir returns the working directory, with no symbolic link in its path.
func WorkingDir() (string, error) {
	dir, err := realPath(".")
	if err != nil {
		return "", status.BadInput.Errorf("the working directory cannot be told: %w", err)
	}
	return dir, nil
}

// realPath makes path absolute and free of links.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
