package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/tape"
	"github.com/aldrinleal/garrascript/internal/toolbox"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// maxCase leaves room for the largest input, quoted, beside its request.
const maxCase = 512 << 20

func loadCase(path string) (*casefile.Case, error) {
	text, err := input.File(path, maxCase)
	if err != nil {
		return nil, err
	}
	c, err := casefile.Parse(path, []byte(text))
	if err != nil {
		return nil, status.BadInput.Errorf("%w", err)
	}
	return c, nil
}

// setUpTape starts the recording or replay that the user asks for, if any.
func (c *command) setUpTape(options settings.Options, user *settings.Settings) error {
	switch {
	case user.Record == "" && user.Replay == "" && c.player == nil:
		return nil
	case user.Each != settings.NoBatch:
		return status.Usage.Errorf("a batch cannot be recorded or replayed; run the script on one line")
	case user.Record != "" && (user.Replay != "" || user.DryRun || c.player != nil):
		return status.Usage.Errorf("--record needs a real run")
	case user.Record != "":
		c.recorder = tape.NewRecorder(c.console.Redact)
		c.tape = c.recorder
		return checkRecordable(user.Record)
	case c.player == nil:
		recorded, err := loadCase(user.Replay)
		if err != nil {
			return err
		}
		if c.player, err = tape.NewPlayer(user.Replay, recorded, c.console.Redact); err != nil {
			return err
		}
		recordedOptions, _, _ := settings.ParseOptions(recorded.Args[1:])
		options.AskAs(recordedOptions, envOf(recorded).Get)
	}
	c.tape = c.player
	return nil
}

func envOf(c *casefile.Case) environ.Real {
	var env environ.Real
	for _, v := range c.Env {
		if !v.Unset {
			env = append(env, v.Name+"="+v.Value)
		}
	}
	return env
}

// endReplay gives the outcome of a replayed run, which ended with err. Leaving
// the case is what went wrong, if anything did after the first request.
func (c *command) endReplay(err error) error {
	requests, fault := c.player.End()
	if fault == nil || len(requests) == 0 || c.player.Lenient || status.Is(err, status.BadOutput) {
		return err
	}
	return fault
}

// replayedTools stands in for the tools of the MCP servers that the case had.
func (s *session) replayedTools() []run.Tool {
	var tools []run.Tool
	for _, name := range s.player.Offered() {
		isOurs := !strings.Contains(name, "__") || strings.HasPrefix(name, usedPrefix)
		if !isOurs && !s.settings.NoMCP {
			tools = append(tools, run.Tool{Tool: chat.Tool{Name: name}})
		}
	}
	return toolbox.Patterns(s.settings.Tools).Filter(tools)
}

// onTape returns the tools with the tape, if there is one, before each.
func (s *session) onTape(tools ...run.Tool) []run.Tool {
	if s.tape != nil {
		for i := range tools {
			tools[i] = s.tape.Tool(tools[i])
		}
	}
	return tools
}

// putOnTape has the tape stand between job and its model.
func (p *program) putOnTape(job *run.Job, args script.Args, in script.Input) error {
	s := p.session
	// A value that the script spells out is no secret, and is there on any machine.
	mask := func(name string) {
		if value := s.env.Get(name); !p.script.Contains(value) {
			s.tape.Masks().Variable(name, value)
		}
	}
	for _, name := range p.script.Requires.Env {
		mask(name)
	}
	for _, server := range s.servers {
		for _, value := range slices.AppendSeq(slices.Collect(maps.Values(server.Env)), maps.Values(server.Headers)) {
			if value = strings.TrimPrefix(value, "Bearer "); !p.script.Contains(value) {
				s.tape.Masks().Secret(value)
			}
		}
	}
	in.Env = func(name string) (string, error) {
		mask(name)
		return envPlaceholder(name), nil
	}
	prompt, err := p.script.Render(args, in)
	if err != nil {
		return err
	}
	if dir := p.script.Dir(); p.script.HasFolder() || slices.Contains(slices.Concat(prompt.System, prompt.User), dir) {
		s.tape.Masks().Folder(p.script.Name, dir)
	}
	shown := *job
	shown.Request.Messages = messagesOf(prompt)
	job.Model = s.tape.Model(job.Model, tape.Opening{
		Messages: shown.FirstRequest().Messages,
		Replaces: len(job.FirstRequest().Messages),
	})
	return nil
}

func envPlaceholder(name string) string { return "{{env." + name + "}}" }
