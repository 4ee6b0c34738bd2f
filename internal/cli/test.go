package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/tape"
	"github.com/aldrinleal/garrascript/script"
)

const testHelp = `Run the *.test cases in these files and folders, or below this directory.
They need no key, network or tool process.

Usage:
  grsc test [--update] [<path>...]

Options:
  --update  Rewrite what the cases expect, and keep their replies.`

func (c *command) test(ctx context.Context, args docopt.Values) (int, error) {
	paths, err := findCases(args["<path>"].Words)
	if err != nil {
		return 0, err
	}
	failed := 0
	for _, path := range paths {
		updated, err := testCase(ctx, path, args["--update"].Count > 0)
		news := ""
		switch {
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case err != nil:
			failed++
			news = "FAIL " + path + "\n    " + strings.ReplaceAll(strings.TrimPrefix(err.Error(), path+": "), "\n", "\n    ")
		case updated != "":
			news = "updated " + path + ": " + updated
		default:
			continue
		}
		if err := c.println(news); err != nil {
			return 0, err
		}
	}
	return min(failed, 1), c.println(fmt.Sprintf("%d passed, %d failed", len(paths)-failed, failed))
}

func findCases(roots []string) ([]string, error) {
	if len(roots) == 0 {
		roots = []string{"."}
	}
	var paths []string
	for _, root := range roots {
		if info, err := os.Stat(root); err == nil && !info.IsDir() {
			paths = append(paths, root)
			continue
		}
		before := len(paths)
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
				return fs.SkipDir
			case !entry.IsDir() && entry.Name()[0] != '.' && strings.EqualFold(filepath.Ext(name), ".test"):
				paths = append(paths, filepath.Join(root, name))
			}
			return nil
		})
		if err != nil {
			return nil, status.BadInput.Errorf("%s: %w", root, errors.Unwrap(err))
		} else if len(paths) == before {
			return nil, status.BadInput.Errorf("there is no *.test case in %s", root).WithHint("grsc --record=<file> makes one")
		}
	}
	return paths, nil
}

// testCase runs one case. If it updates it, it says what differed first.
func testCase(ctx context.Context, path string, update bool) (updated string, err error) {
	c, err := loadCase(path)
	if err != nil {
		return "", err
	}
	outcome, fault := replayCase(ctx, path, c)
	difference := c.FirstDifference(outcome)
	switch {
	case len(outcome.Requests) == 0 && outcome.Stderr != "" && outcome.Status != c.Status:
		return "", errors.New(strings.TrimSpace(outcome.Stderr))
	case fault != nil && (update || difference == nil || len(outcome.Requests) > len(c.Requests())):
		return "", fault
	case difference == nil || !update:
		return "", difference
	case outcome.Status != c.Status:
		updated = fmt.Sprintf("the status was %d and is now %d", c.Status, outcome.Status)
	default:
		updated, _, _ = strings.Cut(difference.Error(), " (")
	}
	c.Update(outcome)
	return updated, saveCase(path, c)
}

// replayCase runs the case at path in this process, on nothing but what it
// holds and the files beside it. It fails if the replies do not fit the run.
func replayCase(ctx context.Context, path string, c *casefile.Case) (outcome casefile.Outcome, err error) {
	folders := caseFolders{beside: filepath.Dir(path), files: c.Files()}
	defer folders.remove()
	var stdout, stderr strings.Builder
	inner := newCommand(Process{
		Args:         c.Args[1:],
		Env:          envOf(c),
		Stdin:        strings.NewReader(c.Get("stdin")),
		Stdout:       &stdout,
		Stderr:       &stderr,
		CatchSignals: func() {},
	})
	inner.locate = folders.locate
	if c.Args[0] != "grsc" {
		inner.Args = slices.Concat(shebangOptions(folders.locate(c.Args[0])), c.Args)
	}
	if inner.player, err = tape.NewPlayer(path, c, inner.console.Redact); err != nil {
		return outcome, err
	}
	inner.player.Lenient = true
	outcome.Status = inner.main(ctx)
	hide := inner.player.Masks().Hide
	outcome.Stdout, outcome.Stderr = hide(stdout.String()), folders.forget(hide(stderr.String()))
	outcome.Requests, err = inner.player.End()
	return outcome, cmp.Or(folders.err, err)
}

func shebangOptions(path string) []string {
	sc, err := script.Load(path)
	if err != nil {
		return nil // the run reports it
	}
	words := splitWords(sc.Shebang)
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") }); i >= 0 {
		return words[i:]
	}
	return nil
}

// caseFolders finds the paths of a case's command: among its own files, which
// are then written to a temporary folder, or else beside it.
type caseFolders struct {
	beside string
	files  []casefile.Section
	temp   string
	err    error
}

func (f *caseFolders) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	} else if path == "" {
		return f.beside
	}
	holds := func(s casefile.Section) bool {
		within, err := filepath.Rel(path, s.Name)
		return err == nil && filepath.IsLocal(within)
	}
	if !slices.ContainsFunc(f.files, holds) {
		return filepath.Join(f.beside, path)
	}
	if f.temp == "" {
		f.err = f.write()
	}
	return filepath.Join(f.temp, path)
}

func (f *caseFolders) write() (err error) {
	if f.temp, err = os.MkdirTemp("", "grsc"); err != nil {
		return err
	}
	for _, file := range f.files {
		path := filepath.Join(f.temp, file.Name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file.Data), 0o600))
	}
	return err
}

// forget takes the folders out of a message, so that it is the same anywhere.
func (f *caseFolders) forget(message string) string {
	for _, dir := range []string{f.temp, f.beside} {
		if dir != "" && dir != "." {
			message = strings.ReplaceAll(message, "grsc: "+dir+string(filepath.Separator), "grsc: ")
		}
	}
	return message
}

func (f *caseFolders) remove() {
	if f.temp != "" {
		os.RemoveAll(f.temp)
	}
}

// caseOpener opens the files that a case holds, or else those beside it.
func (s *session) caseOpener(confined bool) func(string) (io.ReadCloser, error) {
	return func(path string) (io.ReadCloser, error) {
		if data, ok := s.player.Case.Input(path); ok {
			return io.NopCloser(strings.NewReader(data)), nil
		}
		if confined {
			return input.OpenConfined(s.locate(""), path)
		}
		return os.Open(s.locate(path))
	}
}
