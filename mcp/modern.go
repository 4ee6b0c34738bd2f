package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const (
	modernVersion = "2026-07-28"
	clientInfo    = `{"name":"grsc","version":"1"}`
	modernMeta    = `{"` + metaVersion + `":"` + modernVersion + `","` + metaCapabilities + `":{},` +
		`"io.modelcontextprotocol/clientInfo":` + clientInfo + `}`

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"

	codeHeaderMismatch     = -32020
	codeMissingCapability  = -32021
	codeUnsupportedVersion = -32022
)

// probe succeeds if the server is modern. Of one that was modern before, it
// asks for the tools straight away, and the form of the reply confirms it.
func (c *Client) probe(ctx context.Context) (greeting, error) {
	if c.options.Era == eraModern {
		page, err := c.requestModern(ctx, "tools/list", jsonrpc.Object{}, nil)
		if isFinal(err) {
			return greeting{}, err
		}
		if jsonrpc.Member(page, "resultType") != nil && jsonrpc.Member(page, "tools") != nil {
			return greeting{era: eraModern, hasTools: true, firstPage: page}, nil
		}
	}
	result, err := c.requestModern(ctx, "server/discover", jsonrpc.Object{}, nil)
	switch {
	case hasCode(err, codeHeaderMismatch, codeMissingCapability):
		return greeting{era: eraModern, hasTools: true}, nil
	case err != nil:
		return greeting{}, err
	case !slices.Contains(versions(result, "supportedVersions"), modernVersion):
		return greeting{}, errVersion
	}
	return greeting{era: eraModern, hasTools: declaresTools(result)}, nil
}

// requestModern makes a request that stands alone. It asks once more if the
// server turns down the version and yet offers it, as during an upgrade.
func (c *Client) requestModern(ctx context.Context, method string, params jsonrpc.Object, extra http.Header) (json.RawMessage, error) {
	h := http.Header{headerVersion: {modernVersion}, headerMethod: {method}}
	maps.Copy(h, extra)
	req := jsonrpc.Message{Method: method, Params: params.Raw("_meta", []byte(modernMeta)).JSON(), Header: h}
	result, err := c.conn.Call(ctx, req)
	if hasCode(err, codeUnsupportedVersion) && slices.Contains(offeredVersions(err), modernVersion) {
		return c.conn.Call(ctx, req)
	}
	return result, err
}

// offeredVersions returns the versions that a refusal names as supported.
func offeredVersions(err error) []string {
	if e := refusal(err); e != nil {
		return versions(e.Data, "supported")
	}
	return nil
}

func versions(object json.RawMessage, member string) (list []string) {
	_ = json.Unmarshal(jsonrpc.Member(object, member), &list) // anything else lists none
	return list
}
