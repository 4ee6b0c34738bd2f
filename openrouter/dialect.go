package openrouter

import (
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// A Dialect names a kind of endpoint that cannot always be told from its host name.
type Dialect string

// The dialects. A host that is known to have its own dialect overrides OpenAI,
// since many services are reached by changing only OpenAI's base URL.
const (
	OpenAI Dialect = "openai"
	Azure  Dialect = "azure"
)

// A dialect is how one endpoint wants the fields that endpoints disagree on.
type dialect struct {
	name           Dialect
	limitKey       string // the name of the token limit
	reasoning      reasoningForm
	reportsUsage   bool   // it reports usage without being asked
	isOpenRouter   bool   // it has plugins, and takes cache markers
	refusesSchemas bool   // it refuses a schema in "response_format"
	noReasoning    string // the member for an assistant message that came with no reasoning
	toolSwitch     string // a member that must be true beside tools
}

// A reasoningForm is a way to ask for reasoning.
type reasoningForm int

const (
	effortOnly      reasoningForm = iota // "reasoning_effort"
	reasoningObject                      // "reasoning"
	thinkingObject                       // "thinking", beside "reasoning_effort"
	thinkingFlag                         // "enable_thinking" and "thinking_budget"
)

// dialectOf returns the dialect that the caller named or that host is known to have.
func dialectOf(name Dialect, host string) dialect {
	in := func(domain string) bool { return exchange.InDomain(host, domain) }
	d := dialect{name: name, limitKey: "max_tokens"}
	switch {
	case in("generativelanguage.googleapis.com"):
	case name == Azure, in("openai.azure.com"):
		d.name, d.limitKey = Azure, "max_completion_tokens"
	case in("openrouter.ai"):
		d.limitKey = "max_completion_tokens"
		d.reasoning = reasoningObject
		d.noReasoning = `"reasoning_details":[]`
		d.reportsUsage = true
		d.isOpenRouter = true
	case in("api.deepseek.com"):
		d.reasoning = thinkingObject
		d.noReasoning = `"reasoning_content":""`
		d.refusesSchemas = true
	case in("api.z.ai"), in("open.bigmodel.cn"):
		d.reasoning = thinkingObject
		d.refusesSchemas = true
	case in("api.mistral.ai"):
		d.reportsUsage = true
	case in("maas.aliyuncs.com"), in("aliyuncs.com") && strings.Contains("."+strings.ToLower(host), ".dashscope"):
		d.reasoning = thinkingFlag
	case in("xf-yun.com"):
		d.toolSwitch = "tool_calls_switch"
	case name == OpenAI, in("api.openai.com"):
		d.limitKey = "max_completion_tokens"
	}
	return d
}
