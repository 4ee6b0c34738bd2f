//go:build peers

package peers

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// root is the repository, and grsc the binary under test.
var root, grsc string

func TestMain(m *testing.M) {
	root, _ = filepath.Abs("../../..")
	grsc = filepath.Join(root, ".tools", "bin", "grsc")
	if out, err := exec.Command("go", "build", "-o", grsc, filepath.Join(root, "cmd", "grsc")).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%v\n%s", err, out)
		os.Exit(1)
	}
	m.Run()
}

// installed returns the path of something under .tools.
func installed(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(root, ".tools", path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run .ci/install-peers", err)
	}
	return path
}

// freePort returns a loopback port that nothing listens on.
func freePort(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return port
}

// serve runs server until the test ends, and returns once it is ready.
func serve(t *testing.T, server *exec.Cmd, ready func() bool) {
	t.Helper()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Process.Kill()
		server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); !ready(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never became ready", server.Path)
		}
	}
}

func isServed(url string) bool {
	resp, err := http.Get(url)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

type outcome struct {
	stdout, stderr string
	status         int
}

// runGrsc runs grsc in dir, with env and PATH as its whole environment.
func runGrsc(t *testing.T, dir string, env []string, stdin string, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, grsc, args...)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}
