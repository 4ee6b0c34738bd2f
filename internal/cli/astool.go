package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/internal/mcptools"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/mcp"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// maxDepth is how many scripts may run below the one that was called.
const maxDepth = 4

// usedPrefix starts the tool name of a script that another uses.
const usedPrefix = "script__"

// checkNames fails if two programs would be tools of one name.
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

// asTool offers p to caller, which is depth scripts down.
func (p *program) asTool(caller *run.Job, depth int) run.Tool {
	return run.Tool{Tool: p.describe(usedPrefix), Call: func(ctx context.Context, arguments string) (run.Result, error) {
		if depth == maxDepth {
			return run.Failf("scripts nest at most %d deep", maxDepth), nil
		}
		account := caller.Account.Below(p.settings.MaxTurns, p.settings.MaxCost)
		code, err := p.runBelow(ctx, caller, []byte(arguments), account, depth+1)
		report := p.session.report(account, code, err)
		if err != nil && report.Status == int(status.Unavailable) { // an outage is nothing for the model to talk round
			return run.Result{}, fmt.Errorf("%s: %w", p.script.Name, err)
		}
		text := fmt.Sprintf("status %d\n%s", report.Status, report.Content)
		if err != nil {
			text = fmt.Sprintf("status %d: %s\n%s", report.Status, report.Error, report.Content)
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
	job.Offer.Tools = mcptools.Patterns(p.settings.Tools).Filter(offered)
	job.Admit, job.Log = caller.Admit, nestedLog{caller.Log, p.script.Name + ": "}
	return job.Run(ctx)
}

// served returns p as an MCP tool. Each call is a run with limits of its own.
func (p *program) served(offered []run.Tool) mcp.ServedTool {
	tool, set, con := p.describe(""), p.settings, p.session.console
	return mcp.ServedTool{
		Tool: mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema},
		Call: func(ctx context.Context, arguments json.RawMessage, progress func(string)) *mcp.Result {
			ctx, clock := startClock(ctx, set.Timeout)
			defer clock.stop()
			account := &run.Account{MaxTurns: set.MaxTurns, Budget: &run.Budget{Max: set.MaxCost}}
			code := 0
			job, err := p.jobFor(arguments, account, 0)
			if err == nil {
				job.Offer.Tools, job.Log = offered, progressLog{backgroundLog{con}, progress}
				code, err = job.Run(ctx)
			}
			return resultOf(p.session.report(account, code, err))
		},
	}
}

// resultOf gives a client what a shell would see: stdout, and any status but 0.
func resultOf(report run.Report) *mcp.Result {
	result := &mcp.Result{IsError: report.Status != 0}
	if report.Content != "" || !result.IsError {
		result.Content = append(result.Content, mcp.Content{Type: "text", Text: report.Content})
	}
	if result.IsError {
		text := strings.TrimSuffix(fmt.Sprintf("status %d: %s", report.Status, report.Error), ": ")
		result.Content = append(result.Content, mcp.Content{Type: "text", Text: text})
	}
	if len(report.Data) > 0 && report.Data[0] == '{' {
		result.Structured = report.Data
	}
	return result
}
