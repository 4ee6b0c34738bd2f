package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/aldrinleal/garrascript/mcp"
)

func ExampleConnect() {
	server := httptest.NewServer(http.HandlerFunc(weather))
	defer server.Close()

	ctx := context.Background()
	client, err := mcp.Connect(ctx, mcp.ServerConfig{Transport: mcp.HTTP, URL: server.URL}, mcp.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	list, err := client.Tools(ctx)
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.Call(ctx, list.Tools[0], json.RawMessage(`{"city":"Lisbon"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(list.Tools[0].Name+":", result.Content[0].Text)
	// Output: forecast: sunny
}

// weather is a server with one tool.
func weather(w http.ResponseWriter, r *http.Request) {
	var req struct {
		ID     int
		Method string
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	results := map[string]string{
		"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`,
		"tools/list":      `{"tools":[{"name":"forecast","inputSchema":{"type":"object"}}]}`,
		"tools/call":      `{"content":[{"type":"text","text":"sunny"}]}`,
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":%s}`, req.ID, results[req.Method])
}
