// Package recipe builds grsc as it is released. The archives, the container
// image and the benchmark all get their binary here.
package recipe

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const module = "github.com/aldrinleal/garrascript"

// inlined lists the packages that are compiled with inlining, which is off for
// the rest to keep the binary small. A function is inlined only if both its
// package and its caller's are here.
const inlined = `
	runtime internal/runtime/... internal/abi internal/bytealg internal/byteorder
	internal/chacha8rand internal/goarch internal/stringslite internal/sync sync/...

	math/bits crypto/internal/constanttime crypto/internal/fips140deps/...
	crypto/internal/fips140/aes/... crypto/internal/fips140/alias
	crypto/internal/fips140/edwards25519/... crypto/internal/fips140/mlkem
	crypto/internal/fips140/nistec/... crypto/internal/fips140/subtle

	bytes encoding/base64 encoding/binary unicode/utf8
	` + module + `/internal/jsonscan ` + module + `/internal/sse ` + module + `/internal/jsonschema
	` + module + `/openrouter/...`

// shortNames has long type names hashed in the names of generic functions.
// Every package must agree on it.
const shortNames = "-d=maxshapelen=64"

// Build writes a static grsc for a platform to the file out, without using the
// network. Its bytes depend only on the source, its commit and the Go release.
func Build(ctx context.Context, goos, goarch, out string) error {
	// The module cache remembers a commit's pseudo-version, and would hide a later tag.
	cache, err := os.MkdirTemp("", "grsc-modules")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	args := []string{"build", "-trimpath", "-ldflags=-s -w -funcalign=4", "-gcflags=all=-l " + shortNames}
	for pattern := range strings.FieldsSeq(inlined) {
		args = append(args, "-gcflags="+pattern+"="+shortNames) // the last match wins
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "-o", out, module+"/cmd/grsc")...)
	cmd.Env = append(os.Environ(),
		"GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0", "GOPROXY=off", "GOTOOLCHAIN=local", "GOMODCACHE="+cache,
		// The older collector is 45 KB smaller, and grsc's heap has few pointers to scan.
		"GOEXPERIMENT=nogreenteagc",
		// The builder's own settings must not reach the binary.
		"GOENV=off", "GOWORK=off", "GOFLAGS=", "GOFIPS140=", "GOAMD64=", "GOARM64=",
	)
	if text, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building grsc for %s/%s: %w\n%s", goos, goarch, err, text)
	}
	return nil
}
