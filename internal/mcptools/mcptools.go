// Package mcptools offers the tools of MCP servers to runs, and hides the
// servers' start-up behind the model's own time.
package mcptools

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/store"
	"github.com/aldrinleal/garrascript/mcp"
)

// Config says which servers to start, and how.
type Config struct {
	Servers  []mcp.ServerConfig // trusted and expanded
	Patterns Patterns
	Environ  []string // of children
	HTTP     *http.Client
	CacheDir string              // the user's; empty for no cache
	Redact   func(string) string // a list that this changes is not remembered
	Warn     func(line string)   // of tools that are left out
	Log      run.Log

	// Authorizers holds, by name, those of the servers that may have a login.
	Authorizers map[string]mcp.Authorizer
}

// A Box is a set of servers that any number of runs may share.
type Box struct {
	Config
	cache   store.Folder
	servers []*server
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Open starts the servers in the background. The caller must call Close.
func Open(config Config) *Box {
	ctx, cancel := context.WithCancel(context.Background())
	b := &Box{Config: config, cache: store.Under(config.CacheDir, "tools"), cancel: cancel}
	for _, entry := range config.Servers {
		s := newServer(b, entry)
		b.servers = append(b.servers, s)
		b.running.Go(func() { s.serve(ctx) })
	}
	return b
}

// Close stops the servers, and returns when no process of theirs is left.
func (b *Box) Close() {
	b.cancel()
	b.running.Wait()
}

// Offer returns the tools for a run. It waits only for servers of which
// nothing is remembered.
func (b *Box) Offer(ctx context.Context) (run.Offer, error) { return b.offer(ctx, true) }

// offer lists the tools of all servers. With allowStale, an old list stands in
// for that of a server which has not started, until the offer is confirmed.
func (b *Box) offer(ctx context.Context, allowStale bool) (run.Offer, error) {
	// One server's failure should not wait for another's slow start.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lists := make([]list, len(b.servers))
	var waiting sync.WaitGroup
	for i, s := range b.servers {
		waiting.Go(func() {
			var err error
			lists[i], err = s.list(ctx, allowStale)
			if errors.Is(err, mcp.ErrNeedsLogin) && !b.Patterns.names(s.Name) {
				lists[i].wantsLogin = true
				s.leftOut.Do(func() { b.Warn("MCP server " + s.Name + " wants a browser login, and is left out") })
			} else if err != nil {
				cancel(s.failure(err))
			}
		})
	}
	waiting.Wait()
	if ctx.Err() != nil {
		return run.Offer{}, context.Cause(ctx)
	}

	var offer run.Offer
	names := make(namer)
	for i, s := range b.servers {
		if lists[i].stale {
			offer.Confirm = func(ctx context.Context) (run.Offer, error) { return b.offer(ctx, false) }
		}
		if lists[i].wantsLogin {
			offer.LeftOut = append(offer.LeftOut, run.Lack{What: s.Name, Remedy: "give " + s.Name + ` a token, under "headers" in its entry in .mcp.json`})
		}
		for _, tool := range lists[i].tools {
			fullName := s.Name + joiner + tool.Name
			if b.Patterns.Match(run.Tool{FullName: fullName}) {
				offer.Tools = append(offer.Tools, s.adapt(names.name(s.Name, tool.Name), tool))
			} else {
				offer.Unwanted = append(offer.Unwanted, fullName)
			}
		}
	}
	return offer, nil
}

func (s *server) failure(err error) error {
	return status.Unavailable.Errorf("MCP server %s: %s", s.Name, strings.TrimSpace(err.Error()))
}
