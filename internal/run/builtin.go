package run

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const exitName = "exit"

// exitTool returns the tool that ends the run. A predicate must state its code.
func exitTool(predicate bool) Tool {
	required := ""
	if predicate {
		required = `,"required":["code"]`
	}
	return Tool{
		Tool: chat.Tool{
			Name:        exitName,
			Description: "End the program at once with an exit status. Call it only when the instructions ask for one; otherwise just answer.",
			Schema:      json.RawMessage(`{"type":"object","properties":{"code":{"type":"integer","minimum":0,"maximum":255,"description":"0 for success or yes; 1 to 255 for failure or no"}}` + required + `}`),
		},
		Call: func(_ context.Context, arguments string) (Result, error) {
			args, err := DecodeArguments(arguments, "code")
			if err != nil {
				return Failf("%v", err), nil
			}
			raw, given := args["code"]
			if !given && !predicate {
				return Result{}, &Exit{0}
			}
			var number json.Number // also takes a number in quotes
			json.Unmarshal(raw, &number)
			code, err := strconv.ParseUint(strings.TrimSuffix(number.String(), ".0"), 10, 8)
			if err != nil {
				return Failf("code must be a whole number from 0 to 255"), nil
			}
			return Result{}, &Exit{int(code)}
		},
	}
}

// writeTool returns the tool that prints text exactly as it is given.
func writeTool(out *output) Tool {
	return Tool{
		Tool: chat.Tool{
			Name:        "write",
			Description: "Write text verbatim, with no newline added, to the program's stdout or stderr. Call it only when the instructions ask for it; otherwise just answer.",
			Schema:      json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"},"stream":{"type":"string","enum":["stdout","stderr"],"description":"stdout by default"}},"required":["text"]}`),
		},
		Call: func(_ context.Context, arguments string) (Result, error) {
			args, err := DecodeArguments(arguments, "text", "stream")
			if err != nil {
				return Failf("%v", err), nil
			}
			var text *string
			err = json.Unmarshal(args["text"], &text)
			if err != nil || text == nil {
				return Failf("text must be a string"), nil
			}
			stream := "stdout"
			if raw, given := args["stream"]; given {
				err = json.Unmarshal(raw, &stream)
			}
			if err != nil || !slices.Contains([]string{"stdout", "stderr"}, stream) {
				return Failf("stream must be stdout or stderr"), nil
			}
			if stream == "stdout" && out.reserved {
				return Failf("stdout is kept for the JSON value, which goes in your final answer"), nil
			}
			return Result{Text: "written"}, out.write(*text, stream == "stdout")
		},
	}
}
