package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// job fills in the script, for a run that is depth scripts down. The run keeps
// its answer in the account, unless the caller gives it a Stdout.
func (p *program) job(args script.Args, source *files.Source, account *run.Account, depth int) (*run.Job, error) {
	s := p.session
	if s.player != nil && s.player.Lenient {
		source.Open = s.caseOpener(source.Confined)
	}
	in := script.Input{
		Stdin:           source.Text,
		StdinIsTerminal: console.IsTerminal(source.Stdin),
		File:            s.fileReader(source),
		Env:             s.promptVariable,
	}
	prompt, err := p.script.Render(args, in)
	if err != nil {
		return nil, withStatus(err)
	}
	set, con := p.settings, s.console
	job := &run.Job{
		Model: p.client,
		Request: chat.Request{
			Model:       p.models[0],
			Messages:    messagesOf(prompt),
			Temperature: set.Temperature,
			MaxTokens:   set.MaxTokens,
			Reasoning:   set.Reasoning,
			Extra:       set.Extra,
		},
		Fallbacks:  p.models[1:],
		Tools:      slices.Clip(p.tools),
		Redact:     s.keys.redact,
		Note:       p.note,
		NoTools:    set.NoTools,
		NeedsTools: p.needsTools,
		Predicate:  set.Predicate,
		Schema:     set.Schema,
		Account:    account,
		Stderr:     con.Stderr(),
		Log:        con,
	}
	for _, used := range p.uses {
		job.Tools = append(job.Tools, used.asTool(job, depth))
	}
	if s.recorder != nil {
		contents := source.Contents()
		for _, path := range slices.Sorted(maps.Keys(contents)) {
			if path != "-" || depth == 0 {
				s.recorder.Input(path, contents[path])
			}
		}
	}
	if s.tape != nil {
		err = p.putOnTape(job, args, in)
	}
	return job, err
}

// jobFor is like job, for arguments that a model or a remote client supplies.
func (p *program) jobFor(arguments []byte, account *run.Account, depth int) (*run.Job, error) {
	args, err := p.script.ParseJSONArgs(arguments)
	if err != nil {
		return nil, status.Usage.Errorf("%v", err)
	}
	return p.job(args, &files.Source{Stdin: strings.NewReader(""), Confined: true}, account, depth)
}

func messagesOf(prompt *script.Prompt) []chat.Message {
	user := chat.Message{Role: chat.User, Text: prompt.User}
	for _, f := range prompt.Attachments {
		user.Attachments = append(user.Attachments, chat.Attachment{Name: f.Name, MediaType: f.MediaType, Data: f.Data})
	}
	if prompt.System == nil {
		return []chat.Message{user}
	}
	return []chat.Message{{Role: chat.System, Text: prompt.System}, user}
}
