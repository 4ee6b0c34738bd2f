package casefile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Result is what a tool outside grsc gave for one call.
type Result struct {
	Tool, Arguments string // of the call that it answers; each is empty to match any
	Text            string
	Images          []chat.Attachment
	Failed          bool   // the model is told of an error
	Outage          string // if set, the tool's server failed, and the run with it
}

func parseResult(directives string) (Result, *Error) {
	var r Result
	err := eachDirective(directives, func(verb, rest string, below []string) (taken int, err error) {
		switch verb {
		case "call":
			r.Tool, rest = cutWord(rest)
			r.Arguments, taken, err = parseText(rest, below)
		case "text", "error":
			r.Failed = verb == "error"
			r.Text, taken, err = parseText(rest, below)
		case "fail":
			r.Outage, taken, err = parseText(rest, below)
		case "image":
			mediaType, encoded := cutWord(rest)
			data, badData := base64.StdEncoding.DecodeString(encoded)
			if r.Images = append(r.Images, chat.Attachment{MediaType: mediaType, Data: data}); badData != nil || len(data) == 0 {
				err = errors.New("want image MEDIA_TYPE BASE64")
			}
		default:
			err = fmt.Errorf("unknown directive %q; want call, text, error, image or fail", verb)
		}
		return taken, err
	})
	return r, err
}

// String spells the result as a result section does.
func (r Result) String() string {
	var b strings.Builder
	formatText(&b, "call "+r.Tool, r.Arguments)
	switch {
	case r.Outage != "":
		formatText(&b, "fail", r.Outage)
	case r.Failed:
		formatText(&b, "error", r.Text)
	default:
		formatText(&b, "text", r.Text)
	}
	for _, image := range r.Images {
		b.WriteString("image " + image.MediaType + " " + base64.StdEncoding.EncodeToString(image.Data) + "\n")
	}
	return b.String()
}

// Results returns what the tools answer.
func (c *Case) Results() ([]Result, error) { return parseAll(c, resultKind, parseResult) }
