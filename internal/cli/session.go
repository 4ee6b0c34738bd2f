package cli

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/mcptools"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/web"
	"github.com/aldrinleal/garrascript/mcp"
	"github.com/aldrinleal/garrascript/script"
)

// A session is what all the runs of one command share: variables, connections,
// grants and MCP servers.
type session struct {
	*host
	options  settings.Options
	settings *settings.Settings
	called   *script.Script // nil for a server, which has many

	env       environ.Env
	http      *http.Client // for providers
	programs  []*program   // all that it runs
	keysInUse keyring
	used      map[string]*program // by the caller's provider and the path
	servers   []mcp.ServerConfig
	toolbox   *mcptools.Box // nil without servers
	running   sync.RWMutex  // read-locked by each command that a model runs
}

func (h *host) newSession(options settings.Options, set *settings.Settings) *session {
	s := &session{host: h, options: options, settings: set, used: make(map[string]*program)}
	if set.Each == settings.NoBatch {
		s.http = web.NewClient(h.Env.Get)
	} else {
		s.http = web.NewPool(h.Env.Get, set.Jobs)
	}
	return s
}

// prepare returns the script that was called as a program, with nothing started.
func (s *session) prepare(sc *script.Script) (*program, error) {
	s.called = sc
	p, err := s.newProgram(sc, s.settings)
	if err != nil {
		return nil, err
	}
	return p, s.makeReady()
}

// makeReady makes the session's programs ready to run. Each step needs the one
// before it done for all: trust depends on their providers, and a child's
// environment on their keys.
func (s *session) makeReady() error {
	for i := 0; i < len(s.programs); i++ { // the list grows
		if err := s.programs[i].loadUses(); err != nil {
			return err
		}
	}
	if err := s.configure(); err != nil {
		return err
	}
	for _, p := range s.programs {
		if err := p.connect(); err != nil {
			return err
		}
	}
	for _, p := range s.programs {
		p.equip()
	}
	if s.settings.DryRun {
		return nil
	}
	return s.expandServers()
}

func (s *session) ask(question string) (yes, asked bool) {
	return s.console.Ask(s.OpenTerminal, question)
}

// start starts the MCP servers. Once the runs' context has ended, stop returns
// when no child is left.
func (s *session) start() (stop func()) {
	if len(s.servers) > 0 && !s.settings.DryRun {
		s.OwnChildren()
		s.toolbox = mcptools.Open(mcptools.Config{
			Servers:  s.servers,
			Patterns: s.settings.Tools,
			Environ:  s.childEnviron(),
			HTTP:     web.NewClient(s.Env.Get),
			CacheDir: s.CacheDir,
			Redact:   s.console.Redact,
			Warn:     s.console.Warn,
			Log:      s.console,
		})
	}
	if s.toolbox == nil {
		return s.running.Lock
	}
	return func() {
		// Stopping takes less, unless a server's last words block on stderr.
		atMost(3*time.Second, s.toolbox.Close)
		s.running.Lock()
	}
}

// offer returns the tools that the MCP servers offer.
func (s *session) offer(ctx context.Context) (offer run.Offer, err error) {
	if s.toolbox != nil {
		s.console.Wait("starting MCP servers")
		offer, err = s.toolbox.Offer(ctx)
	}
	if s.player != nil {
		offer.Tools = s.replayedTools()
	}
	if s.tape != nil && err == nil { // a guess has no place in a case
		tools, certainErr := offer.Certain(ctx)
		offer, err = run.Offer{Tools: s.onTape(tools...)}, certainErr
	}
	set := s.settings
	if err == nil && len(offer.Tools) == 0 && len(set.Tools) > 0 && !set.NoMCP && !set.NoTools {
		s.console.Warn("no MCP tool matches " + strings.Join(set.Tools, ", "))
	}
	return offer, err
}

// certainTools is like offer, for many runs, which must not each guess wrong.
func (s *session) certainTools(ctx context.Context) ([]run.Tool, error) {
	offer, err := s.offer(ctx)
	if err != nil {
		return nil, err
	}
	return offer.Certain(ctx)
}
