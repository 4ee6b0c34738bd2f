package cli

import (
	"cmp"
	"encoding/json"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// A program is a script that is ready to run, any number of times.
type program struct {
	session    *session
	script     *script.Script
	settings   *settings.Settings
	models     []string
	client     provider.Client
	needsTools bool
	argsSchema func() json.RawMessage

	tools []run.Tool // read and run
	note  string
	uses  []*program
}

// newProgram adds a script to the session, for complete to make ready.
func (s *session) newProgram(sc *script.Script, set *settings.Settings) (*program, error) {
	if set.Predicate && set.NoTools {
		return nil, status.Usage.Errorf("%s gives its verdict with the exit tool, which --no-tools takes away", sc.Name)
	}
	p := &program{
		session:    s,
		script:     sc,
		settings:   set,
		models:     set.Models,
		needsTools: sc.AsksFor("exit") || sc.AsksFor("write"),
		argsSchema: sync.OnceValue(sc.ArgsSchema),
	}
	s.programs = append(s.programs, p)
	return p, nil
}

// connect finds p's endpoint, model and key, and checks its requirements.
func (p *program) connect() error {
	s := p.session
	getenv := s.env.Get
	if s.player != nil {
		getenv = envOf(s.player.Case).Get
	}
	if p.models == nil {
		models, err := p.settings.Provider.Models(getenv)
		if err != nil {
			return err
		}
		p.models = settings.SplitList(models)
	}
	if s.player != nil && !p.settings.DryRun {
		return nil
	}
	endpoint, err := p.settings.Provider.Find(s.env)
	if err != nil {
		return err
	}
	keyErr := endpoint.LoadKey()
	s.guard(endpoint.Key)
	s.keysInUse.add(endpoint.Key)
	p.client = endpoint.Client(s.http)
	if p.settings.DryRun {
		return nil
	}
	return cmp.Or(p.checkRequirements(), keyErr)
}

func (p *program) checkRequirements() error {
	missing := p.script.Requires.Missing(script.Machine{
		GOOS:   runtime.GOOS,
		HasEnv: func(name string) bool { return p.session.env.Get(name) != "" },
		HasProgram: func(name string) bool {
			_, err := exec.LookPath(name)
			return err == nil
		},
	})
	if len(missing) > 0 {
		return status.Missing.Errorf("%s needs %s", p.script.Name, strings.Join(missing, ", "))
	}
	return nil
}

// job fills in the script, for a run that is depth scripts down. The run keeps
// its answer in the account, unless the caller gives it a Stdout.
func (p *program) job(args script.Args, source *input.Source, account *run.Account, depth int) (*run.Job, error) {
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
		return nil, err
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
		for _, path := range slices.Sorted(maps.Keys(source.Read())) {
			if path != "-" || depth == 0 {
				s.recorder.Input(path, source.Read()[path])
			}
		}
	}
	if s.tape != nil {
		err = p.putOnTape(job, args, in)
	}
	return job, err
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
