package mcp

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Program returns the absolute path of the file that s.Command stands for. A
// bare name is looked up in the PATH that the child would have, given environ
// and s.Env. Relative paths start at s.Dir.
func (s Server) Program(environ []string) (string, error) {
	if filepath.Base(s.Command) != s.Command {
		path, err := s.executable(s.Command)
		if err != nil {
			return "", fmt.Errorf("cannot run %q: %w", s.Command, rootCause(err))
		}
		return path, nil
	}
	for _, dir := range filepath.SplitList(getenv(s.environ(environ), "PATH")) {
		if dir == "" {
			continue
		}
		if path, err := s.executable(filepath.Join(dir, s.Command)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot run %q: %w", s.Command, exec.ErrNotFound)
}

func (s Server) executable(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

// environ returns base with s.Env after it. It is never nil, which os/exec
// takes for the environment of this process.
func (s Server) environ(base []string) []string {
	env := append([]string{}, base...)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}

// getenv returns the last value that environ gives to name.
func getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// rootCause strips the layers of err that only repeat a path.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
