package mcp

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const modernVersions = `["` + modernVersion + `"]`

// A Service offers tools to clients of either era. Once it serves, it must
// not be changed or copied.
type Service struct {
	Name, Version string
	Tools         []ServedTool // listed in this order
	// MaxCalls is how many calls run at once, over all connections; 0 is 256.
	// Further calls wait their turn, and can be cancelled meanwhile.
	MaxCalls int

	once  sync.Once
	slots chan struct{} // one for each running call
}

// A ServedTool is a tool with the function that runs it.
type ServedTool struct {
	Tool
	// Call is given a JSON object, which has not been checked against the
	// schema. It reports a failure as a Result with IsError, and a panic
	// becomes one. Until it returns, any goroutine may call progress, which
	// never blocks: a client that falls far behind misses messages.
	Call func(ctx context.Context, arguments json.RawMessage, progress func(message string)) *Result
}

// A request is a client's message, with what its _meta says.
type request struct {
	*jsonrpc.Message
	meta    json.RawMessage
	version string // empty unless meta names one
	modern  bool
	notify  jsonrpc.Sender // nil if the client cannot be sent progress
}

func newRequest(m *jsonrpc.Message, notify jsonrpc.Sender) *request {
	r := &request{Message: m, meta: jsonrpc.Member(m.Params, "_meta"), notify: notify}
	r.version = memberText(r.meta, metaVersion)
	r.modern = r.version != "" || m.Method == "server/discover" || jsonrpc.Member(r.meta, metaCapabilities) != nil
	return r
}

func memberText(object json.RawMessage, name string) string {
	text, _ := scalarText(jsonrpc.Member(object, name))
	return text
}

// checkMeta refuses a modern request that cannot stand alone.
func (r *request) checkMeta() error {
	switch {
	case r.version != "" && r.version != modernVersion:
		err := refuse(codeUnsupportedVersion, "unsupported protocol version %.40q", r.version)
		err.Data = jsonrpc.Object{}.Raw("supported", []byte(modernVersions)).Text("requested", r.version).JSON()
		return err
	case r.version == "" || !isObject(jsonrpc.Member(r.meta, metaCapabilities)):
		return refuse(jsonrpc.CodeInvalidParams, "_meta needs %s and %s", metaVersion, metaCapabilities)
	}
	return nil
}

// handle answers a request from either transport. It keeps no state, so a
// legacy client is served whether or not it has shaken hands.
func (s *Service) handle(ctx context.Context, r *request) (json.RawMessage, error) {
	if r.modern {
		return s.handleModern(ctx, r)
	}
	switch r.Method {
	case "initialize":
		version := memberText(r.Params, "protocolVersion")
		if !isLegacyVersion(version) {
			version = lastLegacyVersion
		}
		return capabilities().Text("protocolVersion", version).Raw("serverInfo", s.info()).JSON(), nil
	case "tools/list":
		return s.list().JSON(), nil
	case "tools/call":
		result, err := s.call(ctx, r)
		return result.JSON(), err
	}
	return answer(ctx, r.Message)
}

func (s *Service) handleModern(ctx context.Context, r *request) (_ json.RawMessage, err error) {
	if err := r.checkMeta(); err != nil {
		return nil, err
	}
	var result jsonrpc.Object
	switch r.Method {
	case "server/discover":
		result = uncached(capabilities().Raw("supportedVersions", []byte(modernVersions)))
	case "tools/list":
		result = uncached(s.list())
	case "tools/call":
		result, err = s.call(ctx, r)
	default:
		err = refuse(jsonrpc.CodeMethodNotFound, "method not found")
	}
	meta := jsonrpc.Object{}.Raw("io.modelcontextprotocol/serverInfo", s.info())
	return result.Text("resultType", "complete").Raw("_meta", meta.JSON()).JSON(), err
}

func capabilities() jsonrpc.Object {
	return jsonrpc.Object{}.Raw("capabilities", []byte(`{"tools":{}}`))
}

// uncached marks a result as stale at once: the next start of the server may
// bring other tools.
func uncached(result jsonrpc.Object) jsonrpc.Object {
	return result.Raw("ttlMs", []byte("0")).Text("cacheScope", "private")
}

func (s *Service) info() json.RawMessage {
	return jsonrpc.Object{}.Text("name", s.Name).Text("version", s.Version).JSON()
}

func (s *Service) list() jsonrpc.Object {
	return jsonrpc.Object{}.Raw("tools", jsonrpc.Array(len(s.Tools), func(i int) json.RawMessage { return s.Tools[i].encode() }))
}

// tool returns the tool with this name, or nil.
func (s *Service) tool(name string) *ServedTool {
	for i := range s.Tools {
		if s.Tools[i].Name == name {
			return &s.Tools[i]
		}
	}
	return nil
}
