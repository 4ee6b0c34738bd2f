package mcp

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Transport is a way to reach a server.
type Transport string

// The transports, by the names that .mcp.json gives them.
const (
	Stdio Transport = "stdio" // a child process
	HTTP  Transport = "http"  // streamable HTTP
	SSE   Transport = "sse"   // the older HTTP with server-sent events
)

// A Server says how to start or reach one MCP server.
type ServerConfig struct {
	Name      string
	Transport Transport

	// For Stdio.
	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	// For HTTP and SSE.
	URL     string
	Headers map[string]string

	Timeout time.Duration // of one call; 0 is the default
}

// MaxConfigSize is the most bytes that [ParseConfig] reads.
const MaxConfigSize = 1 << 20

// A ConfigError is a mistake in a .mcp.json file. It may name a server or
// a key, but never quotes a value, which could be a secret.
type ConfigError struct {
	Line, Col int // from 1; Col counts runes
	Msg       string
}

func (e *ConfigError) Error() string {
	return fmt.Sprintf("%d:%d: %s", e.Line, e.Col, e.Msg)
}

// ParseConfig reads a .mcp.json file in the dialect of any common client,
// comments and trailing commas included. It returns the servers sorted by name
// and unexpanded, without those that are switched off or have an empty URL.
// Unknown keys are ignored. An error is a [*ConfigError].
func ParseConfig(data []byte) ([]ServerConfig, error) {
	if len(data) > MaxConfigSize {
		return nil, &ConfigError{1, 1, fmt.Sprintf("file is larger than %d MiB", MaxConfigSize>>20)}
	}
	f := &configFile{source: bytes.TrimPrefix(data, []byte("\uFEFF"))}
	var servers []ServerConfig
	seen := make(map[string]bool)
	for _, entry := range f.entries(f.root()) {
		if seen[entry.key] {
			f.fail(entry, "server %q is defined twice", entry.key)
		}
		seen[entry.key] = true
		if s, wanted := f.server(entry); wanted {
			servers = append(servers, s)
		}
	}
	if f.err != nil {
		return nil, f.err
	}
	slices.SortFunc(servers, func(a, b ServerConfig) int { return strings.Compare(a.Name, b.Name) })
	return servers, nil
}

// entries returns the servers' entries, from under a known key or else from
// the top level.
func (f *configFile) entries(root setting) []setting {
	var listed, bare []setting
	wrapped := false
	for _, s := range f.members(root) {
		switch key := plainWord(s.key); {
		case key == "mcpservers" || key == "servers":
			wrapped = true
			listed = append(listed, f.members(s)...)
		case s.is('{') || key == "command" || key == "url":
			bare = append(bare, s)
		}
	}
	if !wrapped {
		return bare
	}
	return slices.DeleteFunc(listed, func(s setting) bool {
		return s.is('"') && strings.IndexAny(s.key, "_/#$") == 0 // as in "_comment": "..."
	})
}

// server reads an entry, and reports false for one that is passed over.
func (f *configFile) server(entry setting) (s ServerConfig, wanted bool) {
	if !entry.is('{') {
		f.fail(entry, `server %q must be an object, as in {"mcpServers": {"name": {"command": "..."}}}`, entry.key)
	}
	fields := make(map[string]setting)
	for _, field := range f.members(entry) {
		switch key := plainWord(field.key); {
		case field.is('n'):
		case key == "httpurl" || key == "serverurl":
			fields["url"] = field
		default:
			fields[key] = field
		}
	}
	if f.flag(fields["disabled"], false) || !f.flag(fields["enabled"], true) {
		return s, false
	}
	command, url := f.text(fields["command"]), strings.TrimSpace(f.text(fields["url"]))
	if command == "" && url == "" && fields["url"].present() {
		return s, false
	}

	s = ServerConfig{Name: entry.key, Transport: f.transport(entry.key, fields["type"], command), Timeout: f.timeout(fields["timeout"])}
	switch {
	case s.Name == "":
		f.fail(entry, "server has an empty name")
	case command == "" && url == "":
		f.fail(entry, `server %q has neither "command" nor "url"`, s.Name)
	case s.Transport == Stdio && command == "":
		f.fail(entry, `server %q has no "command"; for a "url", set "type" to "http"`, s.Name)
	case s.Transport == Stdio:
		s.Command, s.Args = command, f.list(fields["args"])
		s.Env, s.Dir = f.table(fields["env"]), f.text(fields["cwd"])
		f.checkEnv(fields["env"], s.Env)
	case url == "":
		f.fail(entry, `server %q has no "url"; for a "command", set "type" to "stdio"`, s.Name)
	default:
		s.URL, s.Headers = url, f.table(fields["headers"])
	}
	return s, true
}

func (f *configFile) transport(server string, kind setting, command string) Transport {
	switch plainWord(f.text(kind)) {
	case "":
		if command == "" {
			return HTTP
		}
	case "stdio", "local":
	case "http", "streamablehttp", "httpstream", "remote":
		return HTTP
	case "sse":
		return SSE
	case "ws", "wss", "websocket":
		f.fail(kind, `server %q uses WebSocket, which is not supported; use stdio, http or sse, or set "disabled" to true`, server)
	default:
		f.fail(kind, `server %q has an unknown "type"; use stdio, http or sse`, server)
	}
	return Stdio
}

// timeout reads milliseconds. Less than a second is ignored, since it comes
// from a client that counts in seconds.
func (f *configFile) timeout(s setting) time.Duration {
	if !s.present() {
		return 0
	}
	ms, err := strconv.ParseFloat(f.text(s), 64)
	if err != nil || math.IsNaN(ms) {
		f.fail(s, "%q must be a number of milliseconds", s.key)
	}
	if ms < 1000 {
		return 0
	}
	return time.Duration(min(ms, float64(math.MaxInt64/time.Millisecond))) * time.Millisecond
}

func (f *configFile) checkEnv(s setting, env map[string]string) {
	for name := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			f.fail(s, `a name in %q is empty or holds "=" or NUL`, s.key)
		}
	}
}

// plainWord drops what clients spell differently: case, and the hyphen or
// underscore between two words. One in front stays: it comments a key out.
func plainWord(word string) string {
	if i := strings.IndexAny(word, "-_"); i > 0 {
		word = word[:i] + word[i+1:]
	}
	return strings.ToLower(word)
}
