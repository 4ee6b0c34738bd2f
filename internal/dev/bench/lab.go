package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/aldrinleal/garrascript/internal/dev/release/recipe"
)

const module = "github.com/aldrinleal/garrascript"

// A lab is the scratch folder of one benchmark and the programs built into it.
type lab struct {
	options
	dir string
}

// build makes grsc as it is released, and the benchmark's own programs with the same flags.
func (l *lab) build(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", l.dir,
		module+"/internal/dev/bench/floor", module+"/internal/dev/bench/peak", module+"/internal/dev/bench/servers")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	grsc := filepath.Join(l.dir, "grsc")
	if l.grsc != "" {
		return copyProgram(grsc, l.grsc)
	}
	return recipe.Build(ctx, runtime.GOOS, runtime.GOARCH, grsc)
}

func copyProgram(dst, src string) error {
	data, err := os.ReadFile(src)
	if err != nil {
		return err
	}
	return os.WriteFile(dst, data, 0o700)
}

// find returns the absolute path of a program that was built or is installed.
func (l *lab) find(name string) (string, bool) {
	for _, dir := range []string{l.dir, filepath.Join(l.peers, "bench", "bin"), filepath.Join(l.peers, "node", "bin"), ""} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			path, err = filepath.Abs(path)
			return path, err == nil
		}
	}
	return "", false
}
