//go:build peers

package peers

import (
	"net"
	"os/exec"
	"path/filepath"
	"testing"
)

// An entry is one server in a .mcp.json.
type entry struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`

	Env     map[string]string `json:"env,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// node returns the entry that runs one of the MCP project's npm packages.
func node(t *testing.T, name string, args ...string) entry {
	main := installed(t, "npm/node_modules/@modelcontextprotocol/"+name+"/dist/index.js")
	return entry{Command: installed(t, "node/bin/node"), Args: append([]string{main}, args...)}
}

// confined is like node, but keeps to loopback a package that would listen on every interface.
// Its environment is empty, since server-everything shows it to any caller.
func confined(t *testing.T, name string, args ...string) *exec.Cmd {
	e := node(t, name, args...)
	preload := filepath.Join(root, "internal", "dev", "peers", "testdata", "loopback.cjs")
	cmd := exec.Command(e.Command, append([]string{"--require", preload}, e.Args...)...)
	cmd.Env = []string{}
	return cmd
}

// startEverything serves server-everything in a mode, and returns its origin.
func startEverything(t *testing.T, mode string) string {
	port := freePort(t)
	cmd := confined(t, "server-everything", mode)
	cmd.Env = append(cmd.Env, "PORT="+port)
	return listen(t, cmd, "127.0.0.1:"+port)
}

func goSDK(t *testing.T) string { return installed(t, "go-sdk/everything-server") }

// startGoSDK serves the Go SDK's everything-server, and returns its origin.
func startGoSDK(t *testing.T, args ...string) string {
	addr := "127.0.0.1:" + freePort(t)
	return listen(t, exec.Command(goSDK(t), append(args, "-http", addr)...), addr)
}

func listen(t *testing.T, server *exec.Cmd, addr string) string {
	serve(t, server, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return "http://" + addr
}
