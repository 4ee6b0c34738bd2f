package mcp

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/child"
)

// Program returns the absolute path of the file that s.Command stands for. A
// bare name is looked up in the PATH that the child would have, given environ
// and s.Env. Relative paths start at s.Dir.
func (s ServerConfig) Program(environ []string) (string, error) {
	path, err := child.Find(s.Command, s.Dir, filepath.SplitList(getenv(s.environ(environ), "PATH")))
	if err != nil {
		return "", fmt.Errorf("cannot run %q: %w", s.Command, rootCause(err))
	}
	return path, nil
}

// environ returns base with s.Env after it. It is never nil, which os/exec
// takes for the environment of this process.
func (s ServerConfig) environ(base []string) []string {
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
