package openrouter

import "strings"

// A Dialect names a kind of endpoint that its host may not give away.
type Dialect string

// The dialects. OpenAI gives way to a host that is known to have its own,
// since many services are reached by changing only OpenAI's base URL.
const (
	OpenAI Dialect = "openai"
	Azure  Dialect = "azure"
	Ollama Dialect = "ollama"
)

// A dialect is how one endpoint wants the fields that endpoints disagree on.
type dialect struct {
	name           Dialect
	limitKey       string // the name of the token limit
	reasoning      reasoningForm
	reportsUsage   bool   // without being asked
	parsesPDFs     bool   // with a plugin, for a fee unless told otherwise
	refusesSchemas bool   // in "response_format"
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

func dialectOf(name Dialect, host string) dialect {
	host = "." + strings.TrimSuffix(strings.ToLower(host), ".")
	in := func(domain string) bool { return strings.HasSuffix(host, "."+domain) }
	d := dialect{name: name, limitKey: "max_tokens"}
	switch {
	case name == Ollama, in("generativelanguage.googleapis.com"):
	case name == Azure, in("openai.azure.com"):
		d.name, d.limitKey = Azure, "max_completion_tokens"
	case in("openrouter.ai"):
		d.limitKey, d.reasoning, d.noReasoning = "max_completion_tokens", reasoningObject, `"reasoning_details":[]`
		d.reportsUsage, d.parsesPDFs = true, true
	case in("api.deepseek.com"):
		d.reasoning, d.refusesSchemas, d.noReasoning = thinkingObject, true, `"reasoning_content":""`
	case in("api.z.ai"), in("open.bigmodel.cn"):
		d.reasoning = thinkingObject
	case in("aliyuncs.com") && strings.Contains(host, ".dashscope"):
		d.reasoning = thinkingFlag
	case in("xf-yun.com"):
		d.toolSwitch = "tool_calls_switch"
	case name == OpenAI, in("api.openai.com"):
		d.limitKey = "max_completion_tokens"
	}
	return d
}
