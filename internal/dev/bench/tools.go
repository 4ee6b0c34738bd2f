package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Every MCP server is a server-filesystem on a folder that holds one note.
const (
	serverFile = "npm/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
	serverTool = "read_text_file"
	noteFolder = "notes"
	noteFile   = "sky.txt"
	noteText   = "Short waves scatter most."

	thinking = 500 * time.Millisecond // before the model calls a tool
)

// serverCommand returns the command line of an MCP server.
func (ws *workspace) serverCommand() ([]string, error) {
	node, ok := ws.find("node")
	main, err := filepath.Abs(filepath.Join(ws.peers, serverFile))
	if _, missing := os.Stat(main); !ok || err != nil || missing != nil {
		return nil, errors.New("server-filesystem is not installed; run .ci/install-peers bench")
	}
	return []string{node, main, noteFolder}, nil
}

// serverMap returns the job's servers as JSON, which is YAML too.
func (f *fixture) serverMap() string {
	var entries []string
	for i := range f.servers {
		entries = append(entries, fmt.Sprintf(`"fs%d": {"command": %s, "args": %s}`, i, quote(f.server[0]), quote(f.server[1:])))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// offeredName returns the name under which a request offers a server's tool,
// or nothing. Programs differ in what they put between the two.
func offeredName(request []byte, server int) []byte {
	return regexp.MustCompile(fmt.Sprintf(`fs%d_+%s\b`, server, serverTool)).Find(request)
}

// callEvents returns a stream in which the model makes its nth call.
func callEvents(n int, tool, arguments string) []byte {
	call := fmt.Sprintf(`null,"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":"%s","arguments":%s}}]`,
		n, tool, quote(arguments))
	events := fmt.Appendf(nil, deltaFormat, call, "null", "")
	return fmt.Appendf(events, deltaFormat+streamEnd, `""`, `"tool_calls"`, "")
}

// offered checks that the last request has a tool of each of so many servers.
func (m *mock) offered(servers int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range servers {
		if offeredName(m.body.Bytes(), i) == nil {
			return fmt.Errorf("the tools of server fs%d were not offered", i)
		}
	}
	if m.call && !bytes.Contains(m.body.Bytes(), []byte(noteText)) {
		return errors.New("the tool's result did not come back")
	}
	return nil
}
