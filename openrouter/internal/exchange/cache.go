package exchange

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// The members that mark the end of a prefix to cache, in a part of a message.
const (
	CacheControl    = `,"cache_control":` + Ephemeral
	CacheBreakpoint = `,"prompt_cache_breakpoint":{"mode":"explicit"}` // OpenAI's
)

// Ephemeral is the value of "cache_control" that asks for five minutes.
const Ephemeral = `{"type":"ephemeral"}`

// manyCalls is how many calls, with their results and the turn's other blocks,
// may fill the 20 blocks in which a marker looks back for a cached prefix.
const manyCalls = 8

// Caching is the option of all markers and fields that are about the cache.
var Caching = Option{Name: "caching", Signs: []string{"cache_control", "prompt_cache", "prompt caching"}}

// Marks says where the prefixes to cache end. It maps the index of a message to
// the number of bytes of its text that come before a marker.
type Marks map[int]int

// SharedMarks returns the mark for the start that req shares with others, if any.
func SharedMarks(req *chat.Request) Marks {
	marks := make(Marks)
	marks.Add(req.Messages, req.Reuse.Shared)
	return marks
}

// AddPrevious marks where the previous request ended, if the last turn was so
// long that a marker at the end of this request would not find it.
func (m Marks) AddPrevious(messages []chat.Message) {
	for i, message := range slices.Backward(messages) {
		if message.Role != chat.Assistant {
			continue
		}
		if len(message.Calls) >= manyCalls {
			m.Add(messages, chat.Prefix{Messages: i})
		}
		return
	}
}

// Add marks the end of the last text in prefix that can take a marker. Blank
// text cannot, nor can the model's own, which may be signed. A message keeps
// the first mark that it gets.
func (m Marks) Add(messages []chat.Message, prefix chat.Prefix) {
	for i := min(prefix.Messages, len(messages)-1); i >= 0; i-- {
		text := messages[i].Text
		if i == prefix.Messages {
			text, _ = text.Cut(prefix.Bytes)
		}
		if messages[i].Role == chat.Assistant || IsBlank(text) {
			continue
		}
		if m[i] == 0 {
			m[i] = text.Len()
		}
		return
	}
}

// Split cuts the text of message i at its mark. With no mark, all is the rest.
// A blank rest stays with the marked text, since servers refuse a blank part.
func (m Marks) Split(i int, text chat.Text) (marked, rest chat.Text) {
	if m[i] == 0 {
		return nil, text
	}
	marked, rest = text.Cut(m[i])
	if IsBlank(rest) {
		return text, nil
	}
	return marked, rest
}

// IsBlank reports whether text is only white space.
func IsBlank(text chat.Text) bool {
	return !slices.ContainsFunc(text, func(piece string) bool { return strings.TrimSpace(piece) != "" })
}

// AddOpenAICaching adds OpenAI's fields for req, and returns the marks that take
// a [CacheBreakpoint]. From GPT-5.6 on, OpenAI charges extra to cache each whole
// request unless it is told not to. Its earlier models cache for free, and
// refuse those fields.
func (w *Writer) AddOpenAICaching(settings Settings, req *chat.Request) Marks {
	if !chargesForWrites(req.Model) || settings.Get("prompt_cache_options") != nil || !w.Allows(Caching) {
		return nil
	}
	if req.Reuse.Group != "" {
		settings.AddJSON("prompt_cache_key", Quote(req.Reuse.Group))
	}
	if !req.Reuse.Growing {
		settings.AddJSON("prompt_cache_options", `{"mode":"explicit"}`)
	}
	return SharedMarks(req)
}

// chargesForWrites reports whether model is named as GPT-5.6 or later, perhaps
// after the name of its maker.
func chargesForWrites(model string) bool {
	version, isGPT := strings.CutPrefix(model[strings.LastIndexByte(model, '/')+1:], "gpt-")
	version, _, _ = strings.Cut(version, "-")
	major, minor, _ := strings.Cut(version, ".")
	isLater := slices.Compare([]int{LeadingNumber(major), LeadingNumber(minor)}, []int{5, 6}) >= 0
	return isGPT && isLater && major != "35" // Azure's name for 3.5
}
