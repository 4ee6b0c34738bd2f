package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/internal/batch"
	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// A lineParser gives the arguments of one line of a batch.
type lineParser func(line string) (script.Args, error)

// newLineParser finds now whatever is wrong with argv, so that it does not
// fail every line.
func newLineParser(sc *script.Script, set *settings.Settings, argv []string) (lineParser, error) {
	args, err := parseArgs(sc, set, argv)
	switch {
	case asksForText(err):
		return nil, err
	case set.Each == settings.EachJSON && (len(argv) > 0 || set.Args != ""):
		return nil, errors.New("with --each=json the lines hold all the arguments")
	case set.Each == settings.EachJSON:
		return func(line string) (script.Args, error) { return sc.ParseJSONArgs([]byte(line)) }, nil
	case sc.ReadsStdin():
		return func(line string) (script.Args, error) { return args.WithStdin(line), nil }, err
	case set.Args != "":
		return nil, errors.New("a line cannot be added to --args; use --each=json")
	}
	if _, err := sc.ParseArgsWith(argv, "<line>"); err != nil {
		return nil, fmt.Errorf("with each line as one more argument: %w", err)
	}
	return func(line string) (script.Args, error) { return sc.ParseArgsWith(argv, line) }, nil
}

// runBatch runs p once for each line of stdin.
func (c *command) runBatch(ctx context.Context, p *program, parse lineParser) (int, error) {
	set := p.settings
	budget, pace := &run.Budget{Max: set.MaxCost}, batch.NewThrottle(set.Jobs)
	prepare := func(line string) (*run.Job, error) {
		args, err := parse(line)
		if err != nil {
			return nil, status.Usage.Errorf("%v", err)
		}
		return p.job(args, &files.Source{Stdin: strings.NewReader("")}, &run.Account{MaxTurns: set.MaxTurns, Budget: budget}, 0)
	}
	if console.IsTerminal(c.Stdin) {
		c.console.Activity("reading lines from the terminal; Ctrl-D ends them")
	}
	if set.DryRun {
		return interruptible(ctx, func() (int, error) { return 0, c.dryRunBatch(p, prepare) })
	}
	offered, err := p.session.certainTools(ctx)
	if err != nil {
		return 0, err
	}
	config := batch.Config{Source: batch.Lines(c.Stdin), Jobs: set.Jobs, Stdout: c.console.Stdout(), Out: set.Out, Redact: c.console.Redact}
	if c.console.ShowsProgress() {
		config.Progress = c.console.Progress
	}
	config.Hash = func(_ context.Context, row batch.Row) (string, error) {
		job, err := prepare(row.Text)
		if err != nil {
			return "", err
		}
		return job.Hash(), nil
	}
	config.Run = func(ctx context.Context, row batch.Row) batch.Result {
		job, err := prepare(row.Text)
		if err != nil {
			return batch.Failure(err)
		}
		job.Offer.Tools, job.Log = offered, backgroundLog{c.console}
		ctx, clock := startClock(ctx, set.Timeout)
		defer clock.stop()
		job.Admit = func(ctx context.Context, model string) (func(chat.Attempt) bool, error) {
			defer clock.pause()() // waiting for other lines is not this line's fault
			return pace.Admit(ctx, model)
		}
		code, err := job.Run(ctx)
		return batch.Result{Report: job.Account.Report(code, err), Err: err, Hash: job.Hash}
	}
	return batch.Run(ctx, config)
}

// dryRunBatch shows the request of the first line.
func (c *command) dryRunBatch(p *program, prepare func(string) (*run.Job, error)) error {
	for row, err := range batch.Lines(c.Stdin).Rows {
		if err != nil {
			return err
		}
		if row.Err != nil {
			return row.Err
		}
		job, err := prepare(row.Text)
		if err != nil {
			return err
		}
		return c.dryRun(p, job)
	}
	return script.ErrEmptyStdin
}
