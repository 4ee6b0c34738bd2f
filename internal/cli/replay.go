package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/replay"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
)

// maxCase leaves room for the largest input, quoted, beside its request.
const maxCase = 512 << 20

func loadCase(path string) (*casefile.Case, error) {
	text, err := files.ReadText(path, maxCase)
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
		c.recorder = replay.NewRecorder(c.console.Redact)
		c.tape = c.recorder
		return checkRecordable(user.Record)
	case c.player == nil:
		recorded, err := loadCase(user.Replay)
		if err != nil {
			return err
		}
		if c.player, err = replay.NewPlayer(user.Replay, recorded, c.console.Redact); err != nil {
			return err
		}
		recordedOptions, _, _ := settings.ParseOptions(argsOf(recorded, func(path string) string {
			return filepath.Join(filepath.Dir(user.Replay), path)
		}))
		options.AskAs(recordedOptions, envOf(recorded).Get)
	}
	c.tape = c.player
	return nil
}

// argsOf returns grsc's arguments in a case, which may execute a script.
func argsOf(c *casefile.Case, locate func(string) string) []string {
	if c.Args[0] == "grsc" {
		return c.Args[1:]
	}
	return slices.Concat(shebangOptions(locate(c.Args[0])), c.Args)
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

// replayCase runs the case at path in this process, on nothing but what it
// holds and the files beside it. It fails if the replies do not fit the run.
func replayCase(ctx context.Context, path string, c *casefile.Case) (outcome casefile.Outcome, err error) {
	folders := caseFolders{beside: filepath.Dir(path), files: c.Files()}
	defer folders.remove()
	var stdout, stderr strings.Builder
	inner := newCommand(Process{
		Args:         argsOf(c, folders.locate),
		Env:          envOf(c),
		Stdin:        strings.NewReader(c.Get("stdin")),
		Stdout:       &stdout,
		Stderr:       &stderr,
		CatchSignals: func() {},
	})
	inner.locate = folders.locate
	if inner.player, err = replay.NewPlayer(path, c, inner.console.Redact); err != nil {
		return outcome, err
	}
	inner.player.Lenient = true
	outcome.Status = inner.main(ctx)
	hide := inner.player.Masks().Hide
	outcome.Stdout, outcome.Stderr = hide(stdout.String()), folders.forget(hide(stderr.String()))
	outcome.Requests, err = inner.player.End()
	return outcome, cmp.Or(folders.err, err)
}
