package openrouter

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// freePDFParser keeps OpenRouter from the paid OCR that is its default.
const freePDFParser = `{"id":"file-parser","pdf":{"engine":"cloudflare-ai"}}`

// settings returns the members of a body that follow its messages and tools.
func (e *encoder) settings(req *chat.Request) members {
	var ms members
	if t := req.Temperature; t != nil {
		if math.IsNaN(*t) || math.IsInf(*t, 0) {
			e.fail(errors.New("the temperature is not a finite number"))
		}
		ms.add("temperature", strconv.FormatFloat(*t, 'g', -1, 64))
	}
	if req.MaxTokens != 0 {
		ms.add(e.limitKey, strconv.Itoa(req.MaxTokens))
	}
	e.addReasoning(&ms, req.Reasoning)
	e.addExtra(&ms, req)

	if f := req.Format; f != nil {
		ms.add("response_format", `{"type":"json_schema","json_schema":{"name":"answer","strict":`+strconv.FormatBool(f.Strict)+`,"schema":`+string(f.Schema)+"}}")
	}
	if e.hasPDF && e.parsesPDFs {
		addPDFParser(&ms)
	}
	if ms.add("stream", "true"); !e.reportsUsage && ms.find("stream").value == "true" {
		ms.add("stream_options", `{"include_usage":true}`)
	}
	return ms
}

func (e *encoder) addReasoning(ms *members, r chat.Reasoning) {
	effort := string(jsonscan.AppendString(nil, r.Effort))
	switch {
	case r.MaxTokens != 0 && r.Effort != "":
		e.fail(errors.New("reasoning takes an effort or a number of tokens, not both"))
	case r.MaxTokens != 0 && e.reasoningObject:
		ms.add("reasoning", `{"max_tokens":`+strconv.Itoa(r.MaxTokens)+"}")
	case r.MaxTokens != 0:
		e.fail(errors.New("only OpenRouter takes a number of reasoning tokens; give an effort such as low or high instead"))
	case r.Effort != "" && e.reasoningObject:
		ms.add("reasoning", `{"effort":`+effort+"}")
	case r.Effort != "":
		ms.add("reasoning_effort", effort)
	}
}

func (e *encoder) addExtra(ms *members, req *chat.Request) {
	if len(req.Extra) == 0 {
		return
	}
	s := jsonscan.New(req.Extra)
	for key := range s.Object() {
		switch key := string(key); key {
		case "model", "messages", "tools":
		case "max_tokens", "max_completion_tokens":
			if req.MaxTokens == 0 {
				ms.add(key, string(s.Raw()))
			}
		default:
			ms.add(key, string(s.Raw()))
		}
	}
	if s.End() != nil {
		e.fail(errors.New("the extra fields are not a JSON object"))
	}
}

// addPDFParser adds the free parser to any other plugins, unless one is chosen.
func addPDFParser(ms *members) {
	ms.add("plugins", "[]")
	plugins := ms.find("plugins")
	list := []string{freePDFParser}
	s := jsonscan.New([]byte(plugins.value))
	for range s.Array() {
		plugin := string(s.Raw())
		if !strings.Contains(plugin, `"file-parser"`) {
			list = append(list, plugin)
		} else if strings.Contains(plugin, `"engine"`) {
			return
		}
	}
	plugins.value = "[" + strings.Join(list, ",") + "]"
}

// members are those of a JSON object, in order, with values as JSON.
type members []member

type member struct{ key, value string }

// add adds a member, unless there is one with that key.
func (ms *members) add(key, value string) {
	if ms.find(key) == nil {
		*ms = append(*ms, member{key, value})
	}
}

func (ms members) find(key string) *member {
	if i := slices.IndexFunc(ms, func(m member) bool { return m.key == key }); i >= 0 {
		return &ms[i]
	}
	return nil
}
