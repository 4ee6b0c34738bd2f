package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A rig runs batches of fake tasks, which do what their line says.
type rig struct {
	Config
	stdout bytes.Buffer
	before func(line string) // called as a task starts
	runs   atomic.Int64
}

func newRig(input string, jobs int) *rig {
	r := &rig{before: func(string) {}}
	r.Config = Config{Input: strings.NewReader(input), Jobs: jobs, Stdout: &r.stdout, Prepare: r.prepare,
		Redact: strings.NewReplacer("secret", "[redacted]").Replace}
	return r
}

func (r *rig) prepare(line string) (Task, error) {
	if line == "unfit" {
		return Task{}, status.Usage.Errorf("it does not render")
	}
	return Task{
		Hash: func() string { return "#" + line },
		Run: func(context.Context) (run.Report, error) {
			r.runs.Add(1)
			r.before(line)
			var code int
			var err error
			switch line {
			case "no":
				code = 3
			case "slow":
				time.Sleep(time.Hour)
			case "down":
				err = run.WithStatus(&chat.Error{Msg: "secret is down"})
			case "key":
				time.Sleep(time.Second)
				err = run.WithStatus(&chat.Error{Kind: chat.BadKey, Msg: "bad key"})
			case "budget":
				time.Sleep(time.Second)
				err = status.NoAnswer.Errorf("%w is reached", run.ErrBudget)
			}
			report, cost := new(run.Account).Report(code, err), 0.25
			report.Usage = &run.Usage{Cost: &cost}
			return report, err
		},
	}, nil
}

// run returns the exit status and the error's text.
func (r *rig) run(t testing.TB) (int, string) {
	code, err := Run(t.Context(), r.Config)
	if err != nil {
		return int(status.Of(err).Code), err.Error()
	}
	return code, ""
}

func decode(t testing.TB, output string) (all []result) {
	t.Helper()
	for text := range strings.Lines(output) {
		var res result
		if err := json.Unmarshal([]byte(text), &res); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		all = append(all, res)
	}
	return all
}

// outline gives each result as line:input:status.
func outline(t testing.TB, output string) string {
	t.Helper()
	var words []string
	for _, res := range decode(t, output) {
		words = append(words, fmt.Sprintf("%d:%s:%d", res.Line, res.Input, res.Status))
	}
	return strings.Join(words, " ")
}

func TestResultsAndStatus(t *testing.T) {
	for _, tt := range []struct {
		name, input, want string
		code              int
		message           string
	}{
		{"empty", "", "", 0, ""},
		{"order", "slow\na\nb", "1:slow:0 2:a:0 3:b:0", 0, ""},
		{"as saved", "\ufeffa\r\n \t\r\n\n\tb\r\n", "1:a:0 4:\tb:0", 0, ""},
		{"verdict", "a\nno\n", "1:a:0 2:no:3", 1, ""},
		{"failures", "no\nunfit\ndown\na\n", "1:no:3 2:unfit:64 3:down:69 4:a:0", 64, "2 of 4 lines failed; the first is line 2: it does not render"},
		{"not UTF-8", "a\xff\nb\n", "1:a\ufffd:65 2:b:0", 65, "1 of 2 lines failed; the first is line 1: the line is not UTF-8 text"},
		{"UTF-16", "\xff\xfea\x00\n\x00b\x00", "", 65, "the input is UTF-16, not UTF-8"},
		{"UTF-16 without BOM", "\x00a\x00\n\x00b", "", 65, "the input is UTF-16, not UTF-8"},
		{"bad key", "slow\nkey\na\n", "1:slow:0 2:key:69", 69, "the batch stopped at line 2: bad key"},
		{"cost limit", "unfit\nbudget\nslow\na\n", "1:unfit:64 2:budget:70 3:slow:0", 64, "the batch stopped at line 2: the cost limit is reached; the first failure is line 1: it does not render"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(tt.input, 2)
				code, message := r.run(t)
				if got := outline(t, r.stdout.String()); got != tt.want || code != tt.code || message != tt.message {
					t.Errorf("got %q, %d, %q\nwant %q, %d, %q", got, code, message, tt.want, tt.code, tt.message)
				}
				if strings.Contains(r.stdout.String(), "secret") {
					t.Error("an error is not redacted")
				}
			})
		})
	}
}

func TestLongLineFailsAlone(t *testing.T) {
	r := newRig("", 2)
	parts := []io.Reader{}
	for _, text := range append(slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 65), "\nb\n") {
		parts = append(parts, strings.NewReader(text))
	}
	r.Input = io.MultiReader(parts...)
	r.run(t)
	if got, want := outline(t, r.stdout.String()), "1:"+strings.Repeat("x", maxExcerpt)+"…:65 2:b:0"; got != want {
		t.Errorf("got %.200q", got)
	}
}

func TestGateBoundsBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(64)
		g.enter(maxLine)
		var entered atomic.Bool
		go func() { entered.Store(g.enter(1)) }()
		synctest.Wait()
		early := entered.Load()
		g.leave(maxLine)
		if synctest.Wait(); early || !entered.Load() {
			t.Errorf("entered a full gate: %v; an empty one: %v", early, entered.Load())
		}
	})
}

func TestSlowLine(t *testing.T) {
	const n = 2 * maxHeld / 1000
	for _, canSpill := range []bool{true, false} {
		if !canSpill {
			removeTempDir(t)
		}
		synctest.Test(t, func(t *testing.T) {
			r := newRig("slow\n"+strings.Repeat(strings.Repeat("x", 1500)+"\n", n-1), 4)
			var meanwhile atomic.Int64
			time.AfterFunc(time.Minute, func() { meanwhile.Store(r.runs.Load()) })
			r.run(t)
			all := decode(t, r.stdout.String())
			if len(all) != n || !slices.IsSortedFunc(all, func(a, b result) int { return a.Line - b.Line }) || (meanwhile.Load() == n) != canSpill {
				t.Errorf("spill %v: %d results of %d, %d ran meanwhile", canSpill, len(all), n, meanwhile.Load())
			}
		})
	}
}

func removeTempDir(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	t.Setenv("TMP", absent)
}

func TestOpenStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig("", 2)
		input, typed := io.Pipe()
		printed, stdout := io.Pipe()
		defer typed.Close()
		defer printed.Close()
		r.Input, r.Stdout = input, stdout
		ctx, cancel := context.WithCancelCause(t.Context())
		interrupted := errors.New("interrupted")
		var got result
		var wg sync.WaitGroup
		wg.Go(func() {
			io.WriteString(typed, "a\n")
			json.NewDecoder(printed).Decode(&got)
			io.WriteString(typed, "never read\n")
			synctest.Wait()
			cancel(interrupted)
		})
		_, err := Run(ctx, r.Config)
		if wg.Wait(); err != interrupted || got.Input != "a" {
			t.Errorf("got %q, then %v", got.Input, err)
		}
	})
}

func TestBrokenPipe(t *testing.T) {
	r := newRig(strings.Repeat("a\n", 100), 1)
	printed, stdout := io.Pipe()
	printed.CloseWithError(syscall.EPIPE)
	r.Stdout = stdout
	if _, err := Run(t.Context(), r.Config); !errors.Is(err, syscall.EPIPE) || status.Of(err).Code != status.BadOutput || r.runs.Load() != 1 {
		t.Errorf("got %v after %d lines", err, r.runs.Load())
	}
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig("", 1)
		r.Input = inputFile(t, "down\n\na\nb\nc\n")
		r.before = func(string) { time.Sleep(450 * time.Millisecond) }
		var shown []string
		r.Progress = func(line string) { shown = append(shown, line) }
		r.run(t)
		if want := "2/4 lines, 2.0/s, 1 failed, $0.5000, 1s left"; !slices.Contains(shown, want) {
			t.Errorf("%q lacks %q", shown, want)
		}
	})
}

func TestIndex(t *testing.T) {
	for _, canEvict := range []bool{true, false} {
		if !canEvict {
			removeTempDir(t)
		}
		var x index
		var want, got []place
		for round := range 2 {
			for i := range 3 * maxPages {
				x.set(i<<22+round, placeAt(int64(2*i+round), true))
				want = append(want, placeAt(int64(len(want)), true))
			}
		}
		err := x.each(func(p place) error { got = append(got, p); return nil })
		if err != nil || !slices.Equal(got, want) || (len(x.pages) <= maxPages) != canEvict {
			t.Errorf("evict %v: %d places in %d pages, %v", canEvict, len(got), len(x.pages), err)
		}
		x.close()
	}
}

func BenchmarkLine(b *testing.B) {
	for _, kind := range []string{"stdout", "out"} {
		b.Run(kind, func(b *testing.B) {
			r := newRig(strings.Repeat("a line of text\n", b.N), 8)
			if r.Stdout = io.Discard; kind == "out" {
				r.Out = filepath.Join(b.TempDir(), "out")
			}
			r.run(b)
		})
	}
}

func TestLongLineFailsBeforeItEnds(t *testing.T) {
	input := io.MultiReader(strings.NewReader(strings.Repeat("x", maxLine+2*bufferSize)), iotest.ErrReader(errors.New("read too far")))
	for l, err := range lines(input) {
		if err != nil || l.flaw == nil {
			t.Errorf("got the flaw %v and the error %v", l.flaw, err)
		}
		break
	}
}
