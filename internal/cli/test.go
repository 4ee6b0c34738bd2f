package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/status"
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
