// Release builds grsc's archives and their checksums, offline and
// reproducibly. Run it at the root of a clone. See docs/dev/development.md.
package main

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/dev/release/recipe"
)

const allPlatforms = "darwin/amd64,darwin/arm64,linux/amd64,linux/arm64,windows/amd64,windows/arm64"

func main() {
	platforms := flag.String("platforms", allPlatforms, "comma-separated `list` of the platforms to build")
	dist := flag.String("out", "dist", "`folder` for the archives")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := release(ctx, *platforms, *dist, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release writes an archive for each platform in list, then SHA256SUMS, which
// names those archives alone.
func release(ctx context.Context, list, dist string, log io.Writer) error {
	platforms, err := parsePlatforms(list)
	if err != nil {
		return err
	}
	manual, err := readManual(os.DirFS("."))
	if err != nil {
		return fmt.Errorf("%w; run this at the root of the repository", err)
	}
	if err := os.MkdirAll(dist, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, p := range platforms {
		binary, version, err := p.build(ctx)
		if err != nil {
			return err
		}
		name, data, err := p.archive(version, append([]file{binary}, manual...))
		if err != nil {
			return err
		}
		path := filepath.Join(dist, name)
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return err
		}
		fmt.Fprintf(log, "%s: the binary has %d bytes\n", path, len(binary.data))
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), sums, 0o666)
}

type platform struct{ os, arch string }

// parsePlatforms returns the platforms in a comma-separated list, in a fixed order.
func parsePlatforms(list string) ([]platform, error) {
	known, names := strings.Split(allPlatforms, ","), strings.Split(list, ",")
	slices.Sort(names)
	var platforms []platform
	for _, name := range slices.Compact(names) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no platform %q; the platforms are %s", name, allPlatforms)
		}
		goos, goarch, _ := strings.Cut(name, "/")
		platforms = append(platforms, platform{goos, goarch})
	}
	return platforms, nil
}

// build returns the binary, and the version that the go command recorded in it.
func (p platform) build(ctx context.Context) (binary file, version string, err error) {
	dir, err := os.MkdirTemp("", "grsc-release")
	if err != nil {
		return file{}, "", err
	}
	defer os.RemoveAll(dir)
	binary = file{name: "grsc", mode: 0o755}
	if p.os == "windows" {
		binary.name += ".exe"
	}
	path := filepath.Join(dir, binary.name)
	if err := recipe.Build(ctx, p.os, p.arch, path); err != nil {
		return file{}, "", err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return file{}, "", err
	}
	binary.data, err = os.ReadFile(path)
	return binary, strings.Trim(info.Main.Version, "()"), err
}
