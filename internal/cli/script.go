package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// runScript runs the script that args starts with. All that can be wrong is
// found before the first request, and --help needs nothing but the script.
func (c *command) runScript(ctx context.Context, options settings.Options, args []string) (int, error) {
	sc, argv, err := c.loadScript(args)
	if err != nil {
		return 0, err
	}
	set, err := settings.Resolve(options, c.Env.Get, sc)
	if err != nil {
		return 0, err
	}
	if options["http"] != nil {
		return 0, status.Usage.Errorf("--http goes with serve")
	}
	var (
		values    script.Args
		parseLine lineParser
	)
	if set.Each == settings.NoBatch {
		values, err = parseArgs(sc, set, argv)
	} else {
		parseLine, err = newLineParser(sc, set, argv)
	}
	if err != nil {
		c.json = c.json && !asksForText(err)
		return 0, hintMisplacedOption(c.answerUsage(err, sc.Help, cmp.Or(sc.Version, sc.Name), sc.Synopsis), argv)
	}
	c.setLevel(set)
	if c.console.ShowsProgress() {
		c.CatchSignals() // to erase the status line
	}

	limited, clock := startClock(ctx, set.Timeout)
	defer clock.stop()
	p, err := interruptible(limited, func() (*program, error) { return c.newSession(options, set).prepare(sc) })
	if err != nil {
		return 0, err
	}
	defer p.session.start()()
	if parseLine != nil {
		return c.runBatch(ctx, p, parseLine) // each line has a time limit of its own
	}
	c.account.MaxTurns, c.account.Budget = set.MaxTurns, &run.Budget{Max: set.MaxCost}
	code, err := interruptible(limited, func() (int, error) { return c.runOnce(limited, p, values) })
	if c.recorder != nil && ctx.Err() == nil {
		err = cmp.Or(p.session.saveRecording(ctx, args, c.account.Report(code, err).Status), err)
	}
	return code, err
}

// parseArgs reads the script's command line, or --args in its place.
func parseArgs(sc *script.Script, set *settings.Settings, argv []string) (script.Args, error) {
	args, err := sc.ParseArgs(argv)
	switch {
	case set.Args == "" || asksForText(err):
		return args, err
	case len(argv) > 0:
		return args, errors.New("--args takes the place of a command line, but there is one")
	}
	return sc.ParseJSONArgs([]byte(set.Args))
}

// hintMisplacedOption adds a hint to a usage error about an option of grsc's.
func hintMisplacedOption(err error, argv []string) error {
	for _, word := range argv {
		name, _, _ := strings.Cut(word, "=")
		if status.Is(err, status.Usage) && settings.IsOption(name) && strings.Contains(err.Error(), "unknown option "+name) {
			return status.Of(err).WithHint("%s is an option of grsc, so it goes before the script", name)
		}
	}
	return err
}

func asksForText(err error) bool {
	return errors.Is(err, docopt.ErrHelp) || errors.Is(err, docopt.ErrVersion)
}

func (c *command) loadScript(args []string) (sc *script.Script, argv []string, err error) {
	if args[0] != "-e" {
		sc, err = script.Load(c.locate(args[0]))
		return sc, args[1:], err
	}
	if len(args) == 1 {
		return nil, nil, status.Usage.Errorf("-e needs a prompt")
	}
	if sc, err = script.OneLiner(args[1]); err != nil {
		return nil, nil, status.Usage.Errorf("%v", err)
	}
	return sc, args[2:], nil
}

// runOnce runs p on the command's own streams.
func (c *command) runOnce(ctx context.Context, p *program, args script.Args) (int, error) {
	source := &files.Source{Stdin: c.Stdin}
	if console.IsTerminal(c.Stdin) {
		source.BeforeStdin = func() { c.console.Activity("reading the input from the terminal; Ctrl-D ends it") }
	}
	job, err := p.job(args, source, &c.account, 0)
	if err != nil {
		return 0, err
	}
	if p.settings.DryRun {
		return 0, c.dryRun(p, job)
	}
	if !c.json {
		job.Stdout, job.Stream = c.console.Stdout(), c.console.Interactive()
		if p.settings.Stream != nil {
			job.Stream = *p.settings.Stream
		}
	}
	if job.Offer, err = p.session.offer(ctx); err != nil {
		return 0, err
	}
	code, err := job.Run(ctx)
	if usage := c.account.Report(code, err).Usage; usage != nil {
		c.console.Detail("in all: " + usage.String())
	}
	return code, err
}

// dryRun prints the first request's body. A predicate then fails, so that a
// dry run cannot pass a gate.
func (c *command) dryRun(p *program, job *run.Job) error {
	job.NeedsTools = job.NeedsTools || len(p.session.servers) > 0
	body, err := p.client.Body(job.FirstRequest())
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, body, "", "  "); err != nil {
		return err
	}
	if err := c.println(c.console.Redact(indented.String())); err != nil {
		return err
	}
	for _, server := range p.session.servers {
		c.console.Activity("the tools of MCP server " + server.Name + " are left out of a dry run")
	}
	if job.Predicate {
		return status.NoAnswer.Errorf("a dry run gives no verdict")
	}
	return nil
}

// printReport prints the line that --json asks for, of a run that ended with code or err.
func (c *command) printReport(code int, err error) error {
	line, err := jsonscan.Line(c.report(&c.account, code, err))
	if err != nil {
		return err
	}
	return run.Print(c.console.Stdout(), string(line))
}
