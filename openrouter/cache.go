package openrouter

import (
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// unknownCaching stands for [exchange.Caching] at an endpoint that is not known
// to take markers. Such a server may object in any words, as the markers turn
// strings into arrays.
var unknownCaching = exchange.Option{Name: exchange.Caching.Name}

// addCaching adds the fields that have the provider cache what req.Reuse names,
// and chooses the places of the markers. The model's name decides, and not the
// host, because OpenRouter is often behind a gateway. Most models cache unasked,
// and on Gemini a marker would buy storage.
func (e *encoder) addCaching(settings exchange.Settings, req *chat.Request) {
	model := strings.ToLower(req.Model)
	isClaude := strings.Contains(model, "anthropic/") || strings.Contains(model, "claude-")
	// Only the models that Alibaba serves itself have a cache that needs markers.
	isQwen := strings.HasPrefix(model, "qwen/") && exchange.Says(model, "-max", "-plus", "-flash")
	if !isClaude && !isQwen {
		e.marks, e.marker = e.AddOpenAICaching(settings, req), exchange.CacheBreakpoint
		return
	}

	option := unknownCaching
	if e.isOpenRouter {
		option = exchange.Caching
	}
	marks, grows := exchange.SharedMarks(req), req.Reuse.Growing
	isRepeated := grows || len(marks) > 0
	if !isRepeated || settings.Get("cache_control") != nil || !e.Allows(option) {
		return
	}
	e.marks, e.marker = marks, exchange.CacheControl
	if !grows {
		return
	}
	marks.AddPrevious(req.Messages)
	if isClaude {
		settings.AddJSON("cache_control", exchange.Ephemeral)
	} else {
		marks.Add(req.Messages, chat.Prefix{Messages: len(req.Messages)})
	}
}
