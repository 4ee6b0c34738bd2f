package openrouter

import "strings"

// A dialect is how one endpoint wants the fields that endpoints disagree on.
type dialect struct {
	domain          string // subdomains included
	limitKey        string // the name of the token limit
	reasoningObject bool   // takes "reasoning", rather than "reasoning_effort"
	reportsUsage    bool   // without being asked
	parsesPDFs      bool   // with a plugin, for a fee unless told otherwise
	noReasoning     string // the member for an assistant message that came with no reasoning
}

func dialectOf(host string) dialect {
	host = "." + strings.TrimSuffix(strings.ToLower(host), ".")
	for _, d := range []dialect{
		{domain: "openrouter.ai", limitKey: "max_completion_tokens", reasoningObject: true, reportsUsage: true, parsesPDFs: true, noReasoning: `"reasoning_details":[]`},
		{domain: "api.openai.com", limitKey: "max_completion_tokens"},
		{domain: "api.deepseek.com", limitKey: "max_tokens", noReasoning: `"reasoning_content":""`},
	} {
		if strings.HasSuffix(host, "."+d.domain) {
			return d
		}
	}
	return dialect{limitKey: "max_tokens"}
}
