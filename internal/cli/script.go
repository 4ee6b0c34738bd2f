package cli

import (
	"cmp"
	"context"

	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// runScript runs the script at path. All that can be wrong is found before the
// first request, and --help needs nothing but the script.
func (c *command) runScript(ctx context.Context, options settings.Options, path string, argv []string) (int, error) {
	sc, err := interruptible(ctx, func() (*script.Script, error) { return script.Load(path) })
	if err != nil {
		return 0, err
	}
	set, err := settings.Resolve(options, c.Env.Get, sc)
	if err != nil {
		return 0, err
	}
	args, err := sc.ParseArgs(argv)
	switch {
	case err != nil:
		return 0, c.answerUsage(err, sc.Help, cmp.Or(sc.Version, sc.Name), sc.Synopsis)
	case set.Predicate && set.NoTools:
		return 0, status.Usage.Errorf("%s gives its verdict with the exit tool, which --no-tools takes away", sc.Name)
	}

	if set.Verbose {
		c.console.Level = console.Verbose
	} else if set.Quiet {
		c.console.Level = console.Quiet
	}
	if set.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, set.Timeout,
			status.TimedOut.Errorf("the time limit of %v has passed", set.Timeout).WithHint("--timeout changes it"))
		defer cancel()
	}
	s, err := interruptible(ctx, func() (*session, error) { return c.newSession(sc, set) })
	if err != nil {
		return 0, err
	}
	defer s.startServers()()
	return interruptible(ctx, func() (int, error) {
		job, err := s.job(args)
		if err != nil {
			return 0, err
		}
		if set.DryRun {
			return 0, s.dryRun(job)
		}
		if job.Offer, err = s.offer(ctx); err != nil {
			return 0, err
		}
		return job.Run(ctx)
	})
}
