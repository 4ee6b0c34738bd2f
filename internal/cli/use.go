package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/toolbox"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// maxDepth is how many scripts may run below the one that was called.
const maxDepth = 4

const usedPrefix = "script__"

// loadUses loads the scripts that p uses. Each is loaded once, so
// scripts may use one another.
func (p *program) loadUses() error {
	if p.settings.NoTools {
		return nil
	}
	s := p.session
	for _, path := range p.settings.Use {
		if !filepath.IsAbs(path) {
			path = filepath.Join(p.script.Dir(), path)
		}
		key := p.settings.Provider.Name + " " + path
		used, loaded := s.used[key]
		if !loaded {
			sc, err := script.Load(path)
			if err != nil {
				return fmt.Errorf("%s uses %w", p.script.Name, err)
			}
			set, err := settings.ResolveUsed(s.options, s.Env.Get, sc, p.settings)
			if err != nil {
				return err
			}
			if used, err = s.newProgram(sc, set); err != nil {
				return err
			}
			s.used[key] = used
		}
		if !slices.Contains(p.uses, used) {
			p.uses = append(p.uses, used)
		}
	}
	return checkNames(p.uses, usedPrefix)
}

func checkNames(programs []*program, prefix string) error {
	paths := make(map[string]string)
	for _, p := range programs {
		name := p.toolName(prefix)
		if other, taken := paths[name]; taken {
			return status.BadInput.Errorf("%s and %s would both be the tool %s", other, p.script.Path, name).WithHint("rename one")
		}
		paths[name] = p.script.Path
	}
	return nil
}

func (p *program) toolName(prefix string) string {
	name := run.PortableName(prefix + cmp.Or(p.script.Name, "script"))
	return name[:min(len(name), run.MaxName)]
}

// describe returns p as a tool for a model or a remote client.
func (p *program) describe(prefix string) chat.Tool {
	return chat.Tool{Name: p.toolName(prefix), Description: cmp.Or(p.script.Description, p.script.Help), Schema: p.argsSchema()}
}

// jobFor is like job, for arguments that a model or a remote client supplies.
func (p *program) jobFor(arguments []byte, account *run.Account, depth int) (*run.Job, error) {
	args, err := p.script.ParseJSONArgs(arguments)
	if err != nil {
		return nil, status.Usage.Errorf("%v", err)
	}
	return p.job(args, &input.Source{Stdin: strings.NewReader(""), Confined: true}, account, depth)
}

// asTool offers p to caller, which is depth scripts down.
func (p *program) asTool(caller *run.Job, depth int) run.Tool {
	return run.Tool{Tool: p.describe(usedPrefix), Call: func(ctx context.Context, arguments string) (run.Result, error) {
		if depth == maxDepth {
			return run.Failf("scripts nest at most %d deep", maxDepth), nil
		}
		account := caller.Account.Below(p.settings.MaxTurns, p.settings.MaxCost)
		code, err := p.runBelow(ctx, caller, []byte(arguments), account, depth+1)
		report := account.Report(code, err)
		if err != nil && report.Status == int(status.Unavailable) { // an outage is nothing for the model to talk round
			return run.Result{}, fmt.Errorf("%s: %w", p.script.Name, err)
		}
		text := fmt.Sprintf("status %d\n%s", report.Status, report.Content)
		if err != nil {
			text = fmt.Sprintf("status %d: %s\n%s", report.Status, p.session.console.Redact(report.Error), report.Content)
		}
		return run.Result{Text: text, Failed: err != nil}, nil
	}}
}

func (p *program) runBelow(ctx context.Context, caller *run.Job, arguments []byte, account *run.Account, depth int) (int, error) {
	ctx, clock := startClock(ctx, p.settings.Timeout)
	defer clock.stop()
	job, err := p.jobFor(arguments, account, depth)
	if err != nil {
		return 0, err
	}
	offered, err := caller.Offer.Certain(ctx)
	if err != nil {
		return 0, err
	}
	job.Offer.Tools = toolbox.Patterns(p.settings.Tools).Filter(offered)
	job.Admit, job.Log = caller.Admit, nestedLog{caller.Log, p.script.Name + ": "}
	return job.Run(ctx)
}

// A nestedLog names the script that a line comes from.
type nestedLog struct {
	caller run.Log
	prefix string
}

func (l nestedLog) Wait(what string)     { l.caller.Wait(l.prefix + what) }
func (l nestedLog) Activity(line string) { l.caller.Activity(l.prefix + line) }
func (l nestedLog) Detail(text string)   { l.caller.Detail(l.prefix + text) }
