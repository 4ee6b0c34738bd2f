package main

import (
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

const modernVersion = "2026-07-28"

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

type response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *result         `json:"result,omitempty"`
	Error   *failure        `json:"error,omitempty"`
}

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// A result has the fields of every method's result.
type result struct {
	ResultType        string          `json:"resultType,omitempty"`
	TTL               int             `json:"ttlMs,omitempty"`
	ProtocolVersion   string          `json:"protocolVersion,omitempty"`
	SupportedVersions []string        `json:"supportedVersions,omitempty"`
	Capabilities      json.RawMessage `json:"capabilities,omitempty"`
	ServerInfo        json.RawMessage `json:"serverInfo,omitempty"`
	Instructions      string          `json:"instructions,omitempty"`
	Tools             []tool          `json:"tools,omitzero"`
	Content           []content       `json:"content,omitzero"`
	Structured        json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
}

type server struct {
	options
	meeting  chan struct{} // where calls of the tools left and right wait for each other
	running  atomic.Int32  // calls in progress
	unlocked atomic.Bool   // the tool unlock has been called

	mu  sync.Mutex
	out *json.Encoder
}

func newServer(o options, w io.Writer) *server {
	return &server{options: o, meeting: make(chan struct{}), out: json.NewEncoder(w)}
}

// serve answers requests concurrently until r ends.
func (s *server) serve(r io.Reader) error {
	in := json.NewDecoder(r)
	for {
		var req request
		err := in.Decode(&req)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if req.ID != nil {
			go s.answer(req)
		}
	}
}

func (s *server) answer(req request) {
	res, fail := s.handle(req)
	if res != nil && s.modern() {
		res.ResultType, res.TTL = "complete", s.ttl
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out.Encode(response{"2.0", req.ID, res, fail})
}

// notify sends a notification, unless the era has none.
func (s *server) notify(method string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.modern() {
		s.out.Encode(map[string]string{"jsonrpc": "2.0", "method": method})
	}
}

func (s *server) modern() bool { return s.ttl >= 0 }

func (s *server) handle(req request) (*result, *failure) {
	capabilities := json.RawMessage(`{"tools":{}}`)
	switch {
	case s.modern() && req.Params.Meta.Version != modernVersion:
		return nil, &failure{-32602, "the request lacks its protocol version"}
	case s.modern() && req.Method == "server/discover":
		return &result{SupportedVersions: []string{modernVersion}, Capabilities: capabilities, Instructions: s.instructions}, nil
	case !s.modern() && req.Method == "initialize":
		info := json.RawMessage(`{"name":"fakemcp","version":"1"}`)
		return &result{ProtocolVersion: "2025-06-18", Capabilities: capabilities, ServerInfo: info, Instructions: s.instructions}, nil
	case req.Method == "tools/list":
		return s.list(), nil
	case req.Method == "tools/call":
		return s.call(req.Params.Name, req.Params.Arguments)
	}
	return nil, &failure{-32601, "no such method"}
}
