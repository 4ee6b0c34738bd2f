// Package cli is the grsc command, less the process: it is handed arguments,
// streams and an environment, and returns a status.
//
// It has two halves. A command reads the command line and owns stdout and the
// status. A session turns scripts into programs, and those into jobs for
// package run; it sees its command only as a host.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/web"
)

// A Process is what the command is given.
type Process struct {
	Args                []string // without the program's name
	Env                 environ.Real
	Stdin               io.Reader
	Stdout, Stderr      io.Writer
	OpenTerminal        func() (io.ReadCloser, error) // the keyboard, whatever Stdin is
	ConfigDir, CacheDir string                        // the user's; empty if there is none

	// CatchSignals makes a signal cancel Main's context rather than kill the
	// process. It costs a tenth of a short run, so it is called only once
	// there is something to clean up.
	CatchSignals func()
	// OwnChildren is called before any child starts, so that none outlives the process.
	OwnChildren func()
}

// BrokenPipe is the status that Main returns, in silence, when nothing reads
// stdout any more. No model can choose it.
const BrokenPipe = -1

// Main runs the command and returns its exit status. Cancelling ctx stops it
// in silence.
func Main(ctx context.Context, p Process) int { return newCommand(p).main(ctx) }

func newCommand(p Process) *command {
	c := &command{host: host{Process: p, console: console.New(p.Stdout, p.Stderr, p.Env.Get)}}
	c.locate = func(path string) string { return path }
	c.guard(provider.Keys(environ.Env{Real: p.Env})...)
	return c
}

func (c *command) main(ctx context.Context) int {
	code, err := c.dispatch(ctx)
	err = withStatus(err)
	c.console.Close()
	if c.json && ctx.Err() == nil {
		err = cmp.Or(c.printReport(code, err), err)
	}
	switch {
	case err == nil:
		return code
	case errors.Is(err, syscall.EPIPE) && status.Is(err, status.BadOutput):
		return BrokenPipe
	}
	failure := status.Of(err)
	if ctx.Err() == nil {
		// A stderr that nobody reads must not undo the time limit.
		atMost(2*time.Second, func() { c.console.Fail(failure.Error(), failure.Hint) })
	}
	return int(failure.Code)
}

// A command is one invocation of grsc.
type command struct {
	host
	json    bool // stdout gets a report on the account, however the command ends
	account run.Account
}

const synopsis = `Usage:
  grsc [options] <script> [<args>...]
  grsc [options] -e <prompt> [<input>...]
  grsc check <script>...
  grsc test [--update] [<path>...]
  grsc completion (bash | zsh | fish) [<script>...]
  grsc serve [options] <script>...
  grsc trust [--deny | --forget | --list] [<script>]
  grsc --help | --version`

func (c *command) dispatch(ctx context.Context) (int, error) {
	options, args, err := settings.ParseOptions(splitShebangWord(c.Args))
	user, _ := settings.OfUser(options, c.Env.Get)
	c.json = user.JSON && !user.DryRun && user.Each == settings.NoBatch && options != nil
	switch {
	case errors.Is(err, docopt.ErrHelp):
		return 0, c.println(help())
	case errors.Is(err, docopt.ErrVersion):
		return 0, c.println("grsc " + version())
	case err != nil:
		return 0, err
	case len(args) == 0:
		return 0, status.Usage.Errorf("no script is given\n%s", synopsis)
	}
	if sub := c.subcommand(ctx, options, args); sub != nil {
		c.json = false
		if c.player != nil {
			return 0, status.Usage.Errorf("a case runs a script, not a subcommand")
		}
		return sub()
	}
	if err := c.setUpTape(options, user); err != nil {
		return 0, err
	}
	if c.player == nil && !user.DryRun && user.Provider.LikelyTLS(c.Env.Get) {
		web.ExpectTLS()
	}
	code, err := c.runScript(ctx, options, args)
	if c.player != nil {
		err = c.endReplay(err)
	}
	return code, err
}

// subcommand returns what runs the subcommand that args starts with, or nil.
func (c *command) subcommand(ctx context.Context, options settings.Options, args []string) func() (int, error) {
	with := func(help string, f func(docopt.Values) (int, error)) func() (int, error) {
		return func() (int, error) { return c.withUsage(help, args, f) }
	}
	switch args[0] {
	case "check":
		return with(checkHelp, c.check)
	case "completion":
		return with(completionHelp, func(v docopt.Values) (int, error) { return 0, c.completion(v) })
	case "serve":
		return func() (int, error) { return 0, c.serve(ctx, options, args[1:]) }
	case "test":
		return with(testHelp, func(v docopt.Values) (int, error) { return c.test(ctx, v) })
	case "trust":
		return with(trustHelp, func(v docopt.Values) (int, error) { return 0, c.trust(v) })
	}
	return nil
}

// withUsage runs f on args as the usage in help reads them.
func (c *command) withUsage(help string, args []string, f func(docopt.Values) (int, error)) (int, error) {
	usage, err := docopt.Parse(help)
	if err != nil {
		return 0, err
	}
	values, err := usage.Match(args)
	if err != nil {
		return 0, c.answerUsage(err, help, "grsc "+version(), usage.Section())
	}
	return f(values)
}

// answerUsage answers a command line that asks for no run, or does not match.
func (c *command) answerUsage(err error, help, version, synopsis string) error {
	switch {
	case errors.Is(err, docopt.ErrHelp):
		return c.println(help)
	case errors.Is(err, docopt.ErrVersion):
		return c.println(version)
	}
	return status.Usage.Errorf("%v\n%s", err, strings.TrimSpace(synopsis))
}

func (c *command) setLevel(set *settings.Settings) {
	if set.Verbose {
		c.console.Level = console.Verbose
	} else if set.Quiet {
		c.console.Level = console.Quiet
	}
}

func (c *command) println(text string) error { return run.Print(c.console.Stdout(), text+"\n") }

func help() string {
	return "grsc runs a prompt as a command.\n\n" + synopsis + `

<script> is a file, or a folder that holds a SKILL.md. All that follows it is
the script's: grsc <script> --help shows what it takes.

Options:
` + settings.Help() + `
Each option is also a variable: --max-turns=5 is GRSC_MAX_TURNS=5, and
--dry-run is GRSC_DRY_RUN=1.

Environment:
  OPENROUTER_API_KEY    the key; OPENROUTER_API_KEY_FILE names a file that holds it
  OPENROUTER_BASE_URL   any other OpenAI-compatible endpoint
  OPENROUTER_MODEL      the model for scripts that name none
Other providers have variables of the same form, such as ANTHROPIC_API_KEY.`
}
