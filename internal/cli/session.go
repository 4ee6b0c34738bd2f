package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/toolbox"
	"github.com/aldrinleal/garrascript/internal/web"
	"github.com/aldrinleal/garrascript/mcp"
	"github.com/aldrinleal/garrascript/openrouter"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// A session is a script with all that it needs to run, but for its arguments.
type session struct {
	*command
	script   *script.Script
	settings *settings.Settings
	env      environ.Env
	endpoint *provider.Endpoint
	http     *http.Client
	client   *openrouter.Client
	servers  []mcp.Server
	toolbox  *toolbox.Box // nil without servers
}

func (c *command) newSession(sc *script.Script, set *settings.Settings) (s *session, err error) {
	s = &session{command: c, script: sc, settings: set, http: web.NewClient(c.Env.Get)}
	if err := s.configure(); err != nil {
		return nil, err
	}
	if s.endpoint, err = provider.Find(s.env); err != nil {
		return nil, err
	}
	keyErr := s.endpoint.LoadKey(s.env)
	c.console.HideKey(s.endpoint.Key)
	if !set.DryRun {
		if err := cmp.Or(s.checkRequirements(), keyErr, s.expandServers()); err != nil {
			return nil, err
		}
	}
	s.client = s.endpoint.Client(s.http, "grsc")
	return s, nil
}

func (s *session) checkRequirements() error {
	missing := s.script.Requires.Missing(script.Machine{
		GOOS:   runtime.GOOS,
		HasEnv: func(name string) bool { return s.env.Get(name) != "" },
		HasProgram: func(name string) bool {
			_, err := exec.LookPath(name)
			return err == nil
		},
	})
	if len(missing) > 0 {
		return status.Missing.Errorf("%s needs %s", s.script.Name, strings.Join(missing, ", "))
	}
	return nil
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
		HTTP:     s.http,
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

// job fills in the script and returns its run.
func (s *session) job(args script.Args) (*run.Job, error) {
	prompt, err := s.script.Render(args, script.Input{
		Stdin:           s.readStdin,
		StdinIsTerminal: console.IsTerminal(s.Stdin),
		Env:             s.promptVariable,
	})
	if err != nil {
		return nil, err
	}
	var messages []chat.Message
	if prompt.System != nil {
		messages = append(messages, chat.Message{Role: chat.System, Text: prompt.System})
	}
	set := s.settings
	stream := s.console.Interactive()
	if set.Stream != nil {
		stream = *set.Stream
	}
	return &run.Job{
		Model: s.client,
		Request: chat.Request{
			Model:       cmp.Or(set.Model, s.endpoint.Model),
			Messages:    append(messages, chat.Message{Role: chat.User, Text: prompt.User}),
			Temperature: set.Temperature,
			MaxTokens:   set.MaxTokens,
			Reasoning:   set.Reasoning,
		},
		NoTools:    set.NoTools,
		NeedsTools: s.script.AsksFor("exit") || s.script.AsksFor("write"),
		Predicate:  set.Predicate,
		MaxTurns:   set.MaxTurns,
		Stdout:     s.console.Stdout(),
		Stderr:     s.console.Stderr(),
		Stream:     stream,
		Log:        s.console,
	}, nil
}

func (s *session) readStdin() (string, error) {
	if console.IsTerminal(s.Stdin) {
		s.console.Activity("reading the input from the terminal; Ctrl-D ends it")
	}
	return input.Text("stdin", s.Stdin, input.MaxRun)
}

func (s *session) promptVariable(name string) (string, error) {
	if provider.IsKey(name) {
		return "", errors.New("a provider's key cannot go into a prompt")
	}
	return s.env.Get(name), nil
}

// dryRun prints the first request's body. A predicate then fails, so that a
// dry run cannot pass a gate.
func (s *session) dryRun(job *run.Job) error {
	body, err := s.client.Body(job.FirstRequest())
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, body, "", "  "); err != nil {
		return err
	}
	if err := s.println(s.console.Redact(indented.String())); err != nil {
		return err
	}
	for _, server := range s.servers {
		s.console.Activity("the tools of MCP server " + server.Name + " are left out of a dry run")
	}
	if job.Predicate {
		return status.NoAnswer.Errorf("a dry run gives no verdict")
	}
	return nil
}
