package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/status"
)

// checkRecordable finds out before anything is paid for that a case can be
// written to path, and that no other file would be lost.
func checkRecordable(path string) error {
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return status.BadInput.Errorf("--record: %s is not a regular file", path)
		}
		// A shell script of one command would pass for a case, but for its replies.
		if c, err := loadCase(path); info.Size() > 0 && (err != nil || c.Get("reply.1") == "") {
			return status.BadInput.Errorf("--record would overwrite %s, which is not a case", path)
		}
	}
	target, _ := filepath.EvalSymlinks(path)
	probe, err := os.CreateTemp(filepath.Dir(cmp.Or(target, path)), "*.tmp")
	if err != nil {
		return status.BadOutput.Errorf("--record: %s cannot be written: %w", path, errors.Unwrap(err))
	}
	probe.Close()
	return os.Remove(probe.Name())
}

// saveRecording writes the case of a run that ended with that status. What the
// case expects comes from replaying it, so it holds for `grsc test`, which has
// no terminal and no secrets.
func (s *session) saveRecording(ctx context.Context, args []string, ended int) error {
	path := s.settings.Record
	words := slices.Concat([]string{"grsc"}, s.options.Recordable(s.Env.Get), args)
	if args[0] != "-e" {
		words[len(words)-len(args)] = relativeTo(filepath.Dir(path), args[0])
	}
	for i := range words {
		words[i] = s.tape.Masks().Hide(words[i])
	}
	var env []casefile.Var
	for _, p := range s.programs {
		v := casefile.Var{Name: p.settings.Provider.ModelVar(), Value: strings.Join(p.models, ",")}
		if p.settings.Models == nil && !slices.Contains(env, v) {
			env = append(env, v)
		}
	}
	c := casefile.New("Recorded on "+time.Now().Format(time.DateOnly)+".", env, words)
	if !s.recorder.Fill(c) {
		return nil // the run failed before it asked anything
	}
	outcome, err := replayCase(ctx, path, c)
	if err != nil || outcome.Status != ended || !slices.Equal(outcome.Requests, c.Requests()) {
		s.console.Warn("the recording does not replay as the run went; grsc test " + path + " shows how")
		outcome.Requests, outcome.Status = c.Requests(), ended
	}
	c.Update(outcome)
	return saveCase(path, c)
}

func saveCase(path string, c *casefile.Case) error {
	if err := files.Replace(path, c.Format(), 0o644); err != nil {
		return status.BadOutput.Errorf("%s cannot be written: %w", path, err)
	}
	return nil
}

// relativeTo spells path as it is reached from dir, and never as a subcommand or option.
func relativeTo(dir, path string) string {
	resolve := func(path string) string {
		path, _ = filepath.Abs(path)
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		return path
	}
	path = filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	within, err := filepath.Rel(resolve(dir), path)
	switch {
	case err != nil:
		return path
	case within != "." && filepath.IsLocal(within):
		return "./" + filepath.ToSlash(within)
	}
	return filepath.ToSlash(within)
}
