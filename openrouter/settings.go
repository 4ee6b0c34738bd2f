package openrouter

import (
	"errors"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// freePDFParser keeps OpenRouter from the paid OCR that is its default.
const freePDFParser = `{"id":"file-parser","pdf":{"engine":"cloudflare-ai"}}`

// settings returns the members of a body that follow its messages and tools.
func (e *encoder) settings(req *chat.Request) wire.Members {
	ms := e.Settings(req, e.limitKey)
	e.addReasoning(&ms, req.Reasoning)
	e.AddExtra(&ms, req)

	if f := req.Format; f != nil && !e.refusesSchemas {
		ms.Add("response_format", `{"type":"json_schema","json_schema":{"name":"answer","strict":`+strconv.FormatBool(f.Strict)+`,"schema":`+string(f.Schema)+"}}")
	}
	if e.hasPDF && e.parsesPDFs {
		addPDFParser(&ms)
	}
	if len(req.Tools) > 0 && e.toolSwitch != "" {
		ms.Add(e.toolSwitch, "true")
	}
	if ms.Add("stream", "true"); !e.reportsUsage && ms.Find("stream").Value == "true" {
		ms.Add("stream_options", `{"include_usage":true}`)
	}
	return ms
}

func (e *encoder) addReasoning(ms *wire.Members, r chat.Reasoning) {
	effort, budget := wire.Quote(r.Effort), strconv.Itoa(r.MaxTokens)
	switch {
	case r == chat.Reasoning{}:
	case e.reasoning == reasoningObject && r.MaxTokens != 0:
		ms.Add("reasoning", `{"max_tokens":`+budget+"}")
	case e.reasoning == reasoningObject:
		ms.Add("reasoning", `{"effort":`+effort+"}")
	case e.reasoning == thinkingFlag:
		if ms.Add("enable_thinking", strconv.FormatBool(r.Effort != "none")); r.MaxTokens != 0 {
			ms.Add("thinking_budget", budget)
		}
	case r.MaxTokens != 0:
		e.Fail(errors.New("this endpoint takes no number of reasoning tokens; give an effort such as low or high instead"))
	case e.reasoning == thinkingObject && r.Effort == "none":
		ms.Add("thinking", `{"type":"disabled"}`)
	case e.reasoning == thinkingObject:
		ms.Add("thinking", `{"type":"enabled"}`)
		fallthrough
	default:
		ms.Add("reasoning_effort", effort)
	}
}

// addPDFParser adds the free parser to any other plugins, unless one is chosen.
func addPDFParser(ms *wire.Members) {
	ms.Add("plugins", "[]")
	plugins := ms.Find("plugins")
	list := []string{freePDFParser}
	s := jsonscan.New([]byte(plugins.Value))
	for range s.Array() {
		plugin := string(s.Raw())
		if !strings.Contains(plugin, `"file-parser"`) {
			list = append(list, plugin)
		} else if strings.Contains(plugin, `"engine"`) {
			return
		}
	}
	plugins.Value = "[" + strings.Join(list, ",") + "]"
}
