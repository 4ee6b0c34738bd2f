package cli

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/toolbox"
	"github.com/aldrinleal/garrascript/internal/web"
	"github.com/aldrinleal/garrascript/mcp"
	"github.com/aldrinleal/garrascript/script"
)

// A session is what all the runs of one command share: variables, connections
// and MCP servers, as the script that was called and its settings decide them.
type session struct {
	*command
	script   *script.Script
	settings *settings.Settings
	env      environ.Env
	http     *http.Client // for providers
	servers  []mcp.Server
	toolbox  *toolbox.Box // nil without servers
}

// prepare returns the script as a program in a new session, with nothing started.
func (c *command) prepare(sc *script.Script, set *settings.Settings) (*program, error) {
	s := &session{command: c, script: sc, settings: set, http: web.NewClient(c.Env.Get)}
	if set.Each != settings.NoBatch {
		s.http = web.NewPool(c.Env.Get, set.Jobs)
	}
	if err := s.configure(); err != nil {
		return nil, err
	}
	p, err := s.newProgram(sc, set)
	if err == nil && !set.DryRun {
		err = s.expandServers()
	}
	return p, err
}

// startServers starts the MCP servers, and returns what stops them.
func (s *session) startServers() (stop func()) {
	if len(s.servers) == 0 || s.settings.DryRun {
		return func() {}
	}
	s.OwnChildren()
	s.toolbox = toolbox.Open(toolbox.Config{
		Servers:  s.servers,
		Patterns: s.settings.Tools,
		Environ:  s.childEnviron(),
		HTTP:     web.NewClient(s.Env.Get),
		CacheDir: s.CacheDir,
		Redact:   s.console.Redact,
		Warn:     s.console.Warn,
		Log:      s.console,
	})
	// Stopping takes less, unless a server's last words block on stderr.
	return func() { atMost(3*time.Second, s.toolbox.Close) }
}

// offer returns the tools that a run has besides the built-in ones.
func (s *session) offer(ctx context.Context) (offer run.Offer, err error) {
	if s.toolbox != nil {
		s.console.Wait("starting MCP servers")
		offer, err = s.toolbox.Offer(ctx)
	}
	set := s.settings
	if err == nil && len(offer.Tools) == 0 && len(set.Tools) > 0 && !set.NoMCP && !set.NoTools {
		s.console.Warn("no MCP tool matches " + strings.Join(set.Tools, ", "))
	}
	return offer, err
}

// confirmedOffer is like offer, for many runs, which must not each guess wrong.
func (s *session) confirmedOffer(ctx context.Context) (run.Offer, error) {
	offer, err := s.offer(ctx)
	if err == nil && offer.Confirm != nil {
		offer.Tools, err = offer.Confirm(ctx)
	}
	return run.Offer{Tools: offer.Tools}, err
}
