package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const suiteRuns = 11

// A specimen is a script and the rest of its case, after the command.
// In both, <N> stands for the case's number.
type specimen struct{ script, rest string }

func specimens() []specimen {
	const asked = "-- request.1 --\nmodel: m\ntools: exit, write\n"
	return []specimen{
		{"---\nBe brief.\n---\nWhat follows {{n}}?\n", asked + `system: Be brief.
user: What follows <N>?
-- reply.1 --
text Whatever is after <N>.
-- stdout --
Whatever is after <N>.
`},
		{"---\nText {{n}}:\n{{stdin}}\n", "-- stdin --\n" + strings.Repeat("A line of text <N>.\n", 100) +
			asked + "user:\n  | Text <N>:\n" + strings.Repeat("  | A line of text <N>.\n", 100) + `  |
-- reply.1 --
text It repeats itself.
-- stdout --
It repeats itself.
`},
		{"predicate: true\n---\nIs {{n}} negative?\n", "status 1\n" + asked + `user: Is <N> negative?
-- reply.1 --
call exit {"code":1}
-- stderr --
grsc: tool exit
`},
		{"---\nFind order {{n}}.\n", `-- request.1 --
model: m
tools: exit, write, shop__find
user: Find order <N>.
-- reply.1 --
call shop__find {"id":<N>}
-- result.1 --
call shop__find {"id":<N>}
text shipped
-- request.2 --
...
assistant:
call call_1: shop__find {"id":<N>}
tool call_1: shipped
-- reply.2 --
text Order <N> has shipped.
-- stdout --
Order <N> has shipped.
-- stderr --
grsc: tool shop__find
`},
		{"---\nPrint {{n}}.\n", asked + `user: Print <N>.
-- reply.1 --
call write {"text":"<N>\n"}
call exit {}
-- stdout --
<N>
-- stderr --
grsc: tool write
grsc: tool exit
`},
	}
}

// writeSuite fills dir with n cases and their scripts, fifty to a folder.
func writeSuite(dir string, n int) error {
	kinds := specimens()
	for i := range n {
		kind := kinds[i%len(kinds)]
		write := func(ext, text string) error {
			path := filepath.Join(dir, fmt.Sprint(i/50), fmt.Sprint("s", i, ext))
			text = strings.ReplaceAll(text, "<N>", fmt.Sprint(i))
			return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
		}
		if err := errors.Join(
			write(".grsc", "\"\"\"\nUsage: s<N> <n>\n\"\"\"\nmodel: m\n"+kind.script),
			write(".test", "grsc s<N>.grsc <N>\n"+kind.rest),
		); err != nil {
			return err
		}
	}
	return nil
}

// suite measures grsc test on n cases, which must all pass.
func suite(n int) func(context.Context, *lab) (results, error) {
	return func(ctx context.Context, l *lab) (results, error) {
		dir, err := os.MkdirTemp(l.dir, "suite")
		if err != nil {
			return nil, err
		}
		if err := writeSuite(dir, n); err != nil {
			return nil, err
		}
		m := newMock(nil) // a stray request would end here, and its case would fail
		m.Start()
		defer m.Close()
		want := fmt.Sprint(n, " passed, 0 failed\n")
		times := make([]time.Duration, cmp.Or(max(l.runs, 0), suiteRuns))
		for i := range times {
			limited, cancel := context.WithTimeout(ctx, runTimeout)
			cmd := exec.CommandContext(limited, filepath.Join(l.dir, "grsc"), "test", dir)
			cmd.Env = []string{"OPENROUTER_BASE_URL=" + m.URL}
			start := time.Now()
			out, err := cmd.CombinedOutput()
			times[i] = time.Since(start)
			cancel()
			if err != nil || string(out) != want {
				return nil, errors.Join(err, fmt.Errorf("wrong output: %.1000q, want %q", out, want))
			}
		}
		return results{{name: "grsc", time: median(times)}}, nil
	}
}
