package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/aldrinleal/garrascript/mcp"
)

func ExampleService_Handler() {
	service := &mcp.Service{Name: "weather", Version: "1", Tools: []mcp.ServedTool{{
		Tool: mcp.Tool{Name: "forecast", ReadOnly: true},
		Call: func(context.Context, json.RawMessage, func(string)) *mcp.Result {
			return &mcp.Result{Content: []mcp.Content{{Type: "text", Text: "sunny"}}}
		},
	}}}
	server := httptest.NewServer(service.Handler("secret"))
	defer server.Close()

	ctx := context.Background()
	client, err := mcp.Connect(ctx, mcp.ServerConfig{
		Transport: mcp.HTTP,
		URL:       server.URL + "/mcp",
		Headers:   map[string]string{"Authorization": "Bearer secret"},
	}, mcp.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	result, err := client.Call(ctx, mcp.Tool{Name: "forecast"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Content[0].Text)
	// Output: sunny
}
