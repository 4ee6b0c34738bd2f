package cli

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/mcptools"
	"github.com/aldrinleal/garrascript/internal/replay"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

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
		return replay.Placeholder(name), nil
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
	job.Model = s.tape.Model(job.Model, replay.Opening{
		Messages: shown.FirstRequest().Messages,
		Replaces: len(job.FirstRequest().Messages),
	})
	return nil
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
	return mcptools.Patterns(s.settings.Tools).Filter(tools)
}

// caseOpener opens the files that a case holds, or else those beside it.
func (s *session) caseOpener(confined bool) func(string) (io.ReadCloser, error) {
	return func(path string) (io.ReadCloser, error) {
		if data, ok := s.player.Case.Input(path); ok {
			return io.NopCloser(strings.NewReader(data)), nil
		}
		if confined {
			return files.OpenConfined(s.locate(""), path)
		}
		return os.Open(s.locate(path))
	}
}
