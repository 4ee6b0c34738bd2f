package fake

import (
	"net/http"
	"strings"
	"testing"
)

func TestMessagesRefusals(t *testing.T) {
	const (
		limit = `"max_tokens":9,`
		use   = `{"type":"tool_use","id":"t1","name":"exit","input":{}}`
		reply = `,{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"ok"}]}`
	)
	assistant := func(blocks string) string { return user + `,{"role":"assistant","content":[` + blocks + `]}` }
	tests := []struct{ fields, messages, want string }{
		{"", user, "max_tokens is required"},
		{limit, assistant(use) + "," + user, "call t1 has no result"},
		{limit, assistant(`{"type":"thinking","thinking":"b","signature":"`+sign("a")+`"},`+use) + reply, "thinking block was changed"},
		{limit, assistant(`{"type":"text","text":"\n"},`+use) + reply, "is blank"},
		{limit, `{"role":"system","content":"Hi"},` + user, "out of turn"},
	}
	for _, tt := range tests {
		s := Start()
		body := `{"model":"m","stream":true,` + tt.fields + `"messages":[` + tt.messages + `]}`
		req, err := http.NewRequest(http.MethodPost, s.http.URL+"/v1/messages", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		req.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
		resp, err := s.http.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		wantFault(t, s, tt.want)
	}
}
