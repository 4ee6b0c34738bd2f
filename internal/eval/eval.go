// Package eval runs a script on labelled cases, on the batch engine, and says
// how good it is.
//
// Nothing passes by accident. A run with no whole answer fails its case, and one
// that could not be checked leaves the evaluation without a result.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/batch"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/runlog"
	"github.com/aldrinleal/garrascript/internal/session"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// A Candidate is a program under test.
type Candidate struct {
	Program *session.Program
	IsBare  bool // it is the first without its skill
}

// name returns what the report calls c, once its program is open.
func (c Candidate) name() string {
	name := strings.Join(c.Program.Models, ",")
	if c.IsBare {
		name += ", bare"
	}
	return name
}

// Bare returns the script and the settings that run p's input without p's
// instructions, files and used scripts.
func Bare(p *session.Program) (*script.Script, *settings.Settings, error) {
	if !p.Script.IsOpen() {
		return nil, nil, status.Usage.Errorf("--vs-bare needs a skill that takes a prompt, and %s has a usage of its own", p.Script.Name)
	}
	set := *p.Settings
	set.Use = nil
	if set.Schema != nil {
		set.Schema = &settings.Schema{Text: p.SchemaText()}
	}
	bare, err := script.Parse("bare", "#!/usr/bin/env grsc\n$ARGUMENTS\n")
	return bare, &set, err
}

// An Evaluation runs each case on each candidate, Repeat times.
type Evaluation struct {
	Name       string // the script's
	Cases      []Case
	Candidates []Candidate // the first decides the status
	Judge      *Judge      // nil if no case needs one
	Repeat     int
	Baseline   *Baseline // nil for none
	Min        *float64  // the share that must pass, from 0 to 1; nil for the default

	// Call is what all runs have in common, the judge's too, such as their budget.
	Call session.Call
	Jobs int

	JSON     io.Writer // gets a line for each run; nil for none
	Redact   func(string) string
	Warn     func(line string) // hears of the first run that has no verdict
	Progress func(text string) // nil for none

	mu     sync.Mutex
	trials []trial // by case, then candidate, then repeat
	counts [failed + 1]int
}

// A verdict is how a run did.
type verdict int

const (
	notRun    verdict = iota
	undecided         // an outage, or a judge that gave no verdict
	passed
	failed
)

// A trial is one run of a case, once it is checked.
type trial struct {
	verdict   verdict
	misses    []miss
	err       error // why it is undecided, or failed without an answer
	took      time.Duration
	cost      cost
	judgeCost cost
	line      []byte // for JSON, until it is printed
}

// A miss is a check that an answer did not pass.
type miss struct {
	Check    string `json:"check"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Reason   string `json:"reason,omitempty"` // the judge's
}

// A cost is a sum of dollars, which is unknown if any part is.
type cost struct {
	dollars float64
	unknown bool
}

func (c *cost) add(other cost) {
	c.dollars, c.unknown = c.dollars+other.dollars, c.unknown || other.unknown
}

func costOf(report run.Report) cost {
	if report.Usage == nil || report.Usage.Cost == nil {
		return cost{unknown: report.Model != nil} // a run that got no reply cost nothing
	}
	return cost{dollars: *report.Usage.Cost}
}

// trialsOf returns the repeats of a case on a candidate.
func (e *Evaluation) trialsOf(caseIndex, candidate int) []trial {
	start := (caseIndex*len(e.Candidates) + candidate) * e.Repeat
	return e.trials[start : start+e.Repeat]
}

// CallFor returns the call that runs a case.
func (e *Evaluation) CallFor(c *Case) session.Call {
	call := e.Call
	call.Args = func() (script.Args, error) { return c.args, nil }
	call.Attachments = c.attachments
	call.Row = &runlog.Row{Line: c.line, Input: c.input}
	return call
}

// Check finds, before any request, a case that cannot be run, and a model or a
// baseline that cannot be compared.
func (e *Evaluation) Check(ctx context.Context) error {
	for i := range e.Cases {
		c := &e.Cases[i]
		if _, err := e.Candidates[0].Program.Hash(ctx, e.CallFor(c)); err != nil {
			return fmt.Errorf("%s: %w", c.where(), err)
		}
	}
	for i, c := range e.Candidates {
		if slices.ContainsFunc(e.Candidates[:i], func(other Candidate) bool { return other.name() == c.name() }) {
			return status.Usage.Errorf("%s would be compared with itself", c.name()).WithHint("--repeat runs each case several times")
		}
	}
	return e.Baseline.match(e.Cases, e.Redact)
}

// Run runs the evaluation, after [Evaluation.Check]. It fails only if it is
// interrupted or cannot print; all else is for [Evaluation.Result] to say.
func (e *Evaluation) Run(ctx context.Context) error {
	e.trials = make([]trial, len(e.Cases)*len(e.Candidates)*e.Repeat)
	config := batch.Config{
		Source: batch.Source{Rows: func(yield func(batch.Row, error) bool) {
			for i := range e.trials {
				if !yield(batch.Row{Line: i + 1, Text: e.Cases[i/e.Repeat/len(e.Candidates)].input}, nil) {
					return
				}
			}
		}},
		Jobs:    e.Jobs,
		MaxCost: e.Call.Budget.Limit(),
		Stdout:  cmp.Or(e.JSON, io.Discard),
		Run:     func(ctx context.Context, row batch.Row) batch.Result { return e.runTrial(ctx, row.Line-1) },
		Format: func(row batch.Row, _ run.Report) (line []byte) {
			t := &e.trials[row.Line-1]
			line, t.line = t.line, nil
			return line
		},
		Redact: e.Redact,
		Warn:   func(string) {}, // it would name the run by its number, not its case
	}
	if e.Progress != nil {
		config.Progress = func(string) { e.Progress(e.progress()) }
	}
	_, err := batch.Run(ctx, config)
	if ctx.Err() != nil || status.Is(err, status.BadOutput) {
		return err
	}
	return nil
}

// runTrial runs and checks the trial with that index. It tells the batch of an
// outage, so that it can stop, and of all that was paid.
func (e *Evaluation) runTrial(ctx context.Context, index int) batch.Result {
	c := &e.Cases[index/e.Repeat/len(e.Candidates)]
	candidate := e.Candidates[index/e.Repeat%len(e.Candidates)]
	call := e.CallFor(c)
	call.Repeat = index % e.Repeat

	start := time.Now()
	outcome := candidate.Program.Run(ctx, call)
	t := &e.trials[index]
	t.took, t.cost, t.err = time.Since(start), costOf(outcome.Report), outcome.Err
	cached := outcome.Cached
	switch {
	case outcome.Err == nil:
		cached = e.checkAnswer(ctx, c, outcome.Report, t) && cached
	case isModelsFault(outcome.Err):
		t.verdict = failed
	default:
		t.verdict = undecided
	}
	if e.JSON != nil {
		t.line = e.encode(c, candidate, call.Repeat, t, outcome.Report)
	}
	if isFirst := e.count(t.verdict) == 1; isFirst && t.verdict == undecided && ctx.Err() == nil {
		e.Warn(fmt.Sprintf("%s has no verdict on %s: %v", c.name, candidate.name(), t.err))
	}

	paid := t.cost.dollars + t.judgeCost.dollars
	result := batch.Result{Report: run.Report{Usage: &run.Usage{Cost: &paid}, Cached: cached}}
	if t.verdict == undecided {
		result.Err = t.err
	}
	return result
}

// isModelsFault reports whether a run failed for what the model said, as when
// its answer is cut off or invalid, or it needs a tool that it does not have.
func isModelsFault(err error) bool {
	isAnswers := status.Is(err, status.NoAnswer) && !errors.Is(err, run.ErrBudget)
	return isAnswers || status.Is(err, status.Untrusted)
}

// checkAnswer gives t its verdict. The judge is not paid for an answer that has
// failed another check. It reports whether the judge asked no provider.
func (e *Evaluation) checkAnswer(ctx context.Context, c *Case, report run.Report, t *trial) (cached bool) {
	a := answer{text: strings.TrimSpace(report.Content), code: report.Status}
	if len(report.Data) > 0 {
		a.text = string(report.Data)
		a.value, _ = jsonscan.Parse(report.Data) // it is valid under the schema
	}
	var statements []check
	for _, k := range c.checks {
		if k.kind == satisfies && a.text != "" {
			statements = append(statements, k)
		} else if k.kind == satisfies {
			t.misses = append(t.misses, miss{Check: k.name, Expected: k.want, Reason: "There is no answer to judge."})
		} else if got, passes := k.test(a); !passes {
			t.misses = append(t.misses, miss{Check: k.name, Expected: k.want, Got: got})
		}
	}
	if t.misses != nil {
		statements = nil
	}
	cached = true
	for _, k := range statements {
		call := e.CallFor(c)
		call.Attachments = nil
		ruling := e.Judge.ask(ctx, call, c.prompt, a.text, k.want)
		t.judgeCost.add(costOf(ruling.Report))
		cached = cached && ruling.Cached
		if ruling.Err != nil {
			failure := status.Of(fmt.Errorf("the judge: %w", ruling.Err))
			if isModelsFault(ruling.Err) {
				failure.Hint = "choose a stronger model with --judge-model"
			}
			t.verdict, t.err = undecided, failure
			return cached
		}
		if ruling.Status != 0 {
			t.misses = append(t.misses, miss{Check: k.name, Expected: k.want, Got: a.text, Reason: strings.TrimSpace(ruling.Content)})
		}
	}
	t.verdict = passed
	if t.misses != nil {
		t.verdict = failed
	}
	return cached
}

// count counts a verdict, and returns how many there are of its kind.
func (e *Evaluation) count(v verdict) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.counts[v]++
	return e.counts[v]
}

// progress returns a text such as "170/2000 runs, 158 passed, 12 failed".
func (e *Evaluation) progress() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := e.counts
	text := fmt.Sprintf("%d/%d runs, %d passed, %d failed", n[passed]+n[failed]+n[undecided], len(e.trials), n[passed], n[failed])
	if n[undecided] > 0 {
		text += fmt.Sprintf(", %d with no verdict", n[undecided])
	}
	return text
}
