package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"runtime"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/web"
	"github.com/aldrinleal/garrascript/openrouter"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// runScript runs the script at path. All that can be wrong is found before the
// first request, and --help needs nothing but the script.
func (c *command) runScript(ctx context.Context, options settings.Options, path string, argv []string) (int, error) {
	sc, err := interruptible(ctx, func() (*script.Script, error) { return script.Load(path) })
	if err != nil {
		return 0, err
	}
	set, err := settings.Resolve(options, c.Env.Get, sc)
	if err != nil {
		return 0, err
	}
	args, err := sc.ParseArgs(argv)
	switch {
	case errors.Is(err, docopt.ErrHelp):
		return 0, c.println(sc.Help)
	case errors.Is(err, docopt.ErrVersion):
		return 0, c.println(cmp.Or(sc.Version, sc.Name))
	case err != nil:
		return 0, status.Usage.Errorf("%v\n%s", err, sc.Synopsis)
	case set.Predicate && set.NoTools:
		return 0, status.Usage.Errorf("%s gives its verdict with the exit tool, which --no-tools takes away", sc.Name)
	}

	if set.Verbose {
		c.console.Level = console.Verbose
	} else if set.Quiet {
		c.console.Level = console.Quiet
	}
	if set.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, set.Timeout,
			status.TimedOut.Errorf("the time limit of %v has passed", set.Timeout).WithHint("--timeout changes it"))
		defer cancel()
	}
	return interruptible(ctx, func() (int, error) {
		s, err := c.newSession(sc, set)
		if err != nil {
			return 0, err
		}
		job, err := s.job(args)
		if err != nil {
			return 0, err
		}
		if set.DryRun {
			return 0, s.dryRun(job)
		}
		return job.Run(ctx)
	})
}

// interruptible waits for f or for ctx to end. It is for work that may block
// on a stream, which no context can interrupt.
func interruptible[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var (
		value, zero T
		done        = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return value, err
		}
	case <-ctx.Done():
	}
	return zero, context.Cause(ctx)
}

// A session is a script with all that it needs to run, but for its arguments.
type session struct {
	*command
	script   *script.Script
	settings *settings.Settings
	env      environ.Env
	endpoint *provider.Endpoint
	client   *openrouter.Client
}

func (c *command) newSession(sc *script.Script, set *settings.Settings) (s *session, err error) {
	s = &session{command: c, script: sc, settings: set, env: environ.Env{Real: c.Env}}
	for _, path := range set.EnvFiles {
		if s.env, err = s.env.With(path); err != nil {
			return nil, err
		}
	}
	if s.endpoint, err = provider.Find(s.env); err != nil {
		return nil, err
	}
	keyErr := s.endpoint.LoadKey(s.env)
	c.console.Hide(s.endpoint.Key)
	if !set.DryRun {
		if err := cmp.Or(s.checkRequirements(), keyErr); err != nil {
			return nil, err
		}
	}
	s.client = s.endpoint.Client(web.NewClient(c.Env.Get), "grsc")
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
	if job.Predicate {
		return status.NoAnswer.Errorf("a dry run gives no verdict")
	}
	return nil
}
