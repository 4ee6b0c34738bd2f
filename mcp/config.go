package mcp

import (
	"fmt"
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
type Server struct {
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
