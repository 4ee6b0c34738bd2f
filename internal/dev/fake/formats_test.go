package fake

import (
	"strings"
	"testing"
)

// wantRefusal posts the members, with a model and a stream, to the path.
func wantRefusal(t *testing.T, path, members, want string) {
	t.Helper()
	s := Start()
	resp, err := s.http.Client().Post(s.http.URL+path, "application/json", strings.NewReader(`{"model":"m","stream":true,`+members+"}"))
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	wantFault(t, s, want)
}

func TestResponsesRefusals(t *testing.T) {
	const call = `,{"type":"function_call","call_id":"c1","name":"exit","arguments":"{}"}`
	input := func(items string) string {
		return `"store":false,"input":[{"type":"message","role":"user","content":"Hi"}` + items + "]"
	}
	thought := func(content string) string {
		return `,{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"` + content + `"}`
	}
	for _, tt := range []struct{ members, want string }{
		{`"input":[]`, "store is not stated"},
		{input("") + `,"seed":1`, "unknown parameter: 'seed'"},
		{input("") + `,"max_output_tokens":15`, "below 16"},
		{input("") + `,"tools":[{"type":"function","name":"f"}]`, "does not state strict"},
		{input(call), "call c1 has no result"},
		{input(thought(encrypt("a"))), "without its required following item"},
		{input(thought("") + call), "content was changed"},
		{input(`,{"type":"message","id":"msg","role":"assistant","content":"a"}`), "items are not stored"},
		{input(`,{"role":"assistant","content":"a"}`), "unknown or incomplete"},
		{input(`,{"type":"message","role":"assistant","content":[{"type":"input_text","text":"a"}]}`), "out of place"},
		{input(`,{"type":"message","role":"user","content":[{"type":"input_audio"}]}`), "out of place"},
	} {
		wantRefusal(t, "/v1/responses", tt.members, tt.want)
	}
	wantRefusal(t, "/openai/responses?api-version=2024-10-21", input(""), "no such endpoint")
	wantRefusal(t, "/openai/deployments/d/responses?api-version=2025-04-01-preview", input(""), "no such endpoint")
}

func TestOllamaRefusals(t *testing.T) {
	messages := func(more string) string { return `"truncate":false,"shift":false,"messages":[` + user + more + "]" }
	property := func(schema string) string {
		return messages("") + `,"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object","properties":{"a":` + schema + "}}}}]"
	}
	for _, tt := range []struct{ members, want string }{
		{`"messages":[` + user + "]", "input would be discarded"},
		{messages("") + `,"seed":1`, "unknown parameter: 'seed'"},
		{messages("") + `,"think":"minimal"`, "invalid think value"},
		{messages("") + `,"options":{"stop":"a"}`, "malformed"},
		{property("true"), "would be refused"},
		{property(`{"properties":{"b":{"$ref":"#"}}}`), "not read whole"},
		{messages(`,{"role":"user","content":"a","images":["JVBERi0="]}`), "unknown format"},
		{messages(`,{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"f","arguments":"{}"}}]}`), "not an object"},
		{messages("," + result), "does not name its tool"},
	} {
		wantRefusal(t, "/api/chat", tt.members, tt.want)
	}
}
