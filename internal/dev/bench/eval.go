package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	evalCases = 1000
	evalIdeal = 800 * time.Millisecond // 16 rounds of batchJobs replies

	// One case in so many expects another answer, so that a program which checks
	// nothing cannot report the right result.
	wrongEvery = 100
	evalWrong  = evalCases / wrongEvery
	evalScore  = 100 * (evalCases - evalWrong) / evalCases
)

// evalTable returns the cases, under a program's name for the expected answer.
func evalTable(expect string) string {
	var table strings.Builder
	table.WriteString("question," + expect + "\n")
	for n := 1; n <= evalCases; n++ {
		answer := lineAnswer(n)
		if n%wrongEvery == 0 {
			answer = "Another answer."
		}
		table.WriteString(lineQuestion(n) + "," + answer + "\n")
	}
	return table.String()
}

// An evaluator is a program that evaluates, and what its report must say.
type evaluator struct {
	invocation
	reports []string
}

func grscEval(f *fixture, cached bool) evaluator {
	e := evaluator{invocation: grsc(f), reports: []string{fmt.Sprintf("| %d/%d |", evalCases-evalWrong, evalCases)}}
	e.args = []string{"eval", "--jobs=" + strconv.Itoa(batchJobs), "--min=" + strconv.Itoa(evalScore), "ask.grsc", "grsc.csv"}
	if cached {
		e.args = append(e.args, "--cache=replies")
	}
	e.files["grsc.csv"] = evalTable("expect")
	for n := wrongEvery; n <= evalCases; n += wrongEvery {
		e.reports = append(e.reports, "got `"+lineAnswer(n)+"`")
	}
	return e
}

// promptfoo may run only where [isIsolated] holds, because it makes a telemetry
// call whatever its variables say.
func promptfoo(f *fixture, script string, cached bool) evaluator {
	const config = `prompts: ['Be brief. {{question}}']
providers:
  - id: openai:chat:instant
    config: {apiBaseUrl: %q, apiKey: x}
tests: file://promptfoo.csv
sharing: false
`
	args := []string{script, "eval", "-c", "promptfoo.yaml", "-j", strconv.Itoa(batchJobs), "--no-table", "--no-progress-bar", "--no-share", "--no-write"}
	if !cached {
		args = append(args, "--no-cache")
	}
	env := []string{"HTTPS_PROXY=" + f.mock.URL, "NO_PROXY=127.0.0.1", "PROMPTFOO_PASS_RATE_THRESHOLD=" + strconv.Itoa(evalScore)}
	for _, feature := range []string{"TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"} {
		env = append(env, "PROMPTFOO_DISABLE_"+feature+"=1")
	}
	files := map[string]string{"promptfoo.yaml": fmt.Sprintf(config, f.baseURL()), "promptfoo.csv": evalTable("__expected")}
	return evaluator{
		invocation{name: "node", label: "promptfoo", args: args, env: env, files: files},
		[]string{fmt.Sprintf(" %d passed", evalCases-evalWrong), fmt.Sprintf(" %d failed", evalWrong), " 0 errors"},
	}
}

// An evalRace is a row that times evaluations.
type evalRace struct {
	Cached bool
}

// measure runs the race in a network namespace. If there can be none, it runs
// here, which leaves promptfoo out.
func (r evalRace) measure(ctx context.Context, ws *workspace) (results, error) {
	if out, err := isolated(ctx, "true").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "bench: promptfoo is left out, as it cannot be kept off the network: %v %s\n", err, out)
		return r.run(ctx, ws)
	}
	return r.runIsolated(ctx, ws)
}

// run times the programs in this process's network.
func (r evalRace) run(ctx context.Context, ws *workspace) (results, error) {
	f := &fixture{job: job{runs: 5, lines: evalCases, latency: batchLatency}, workspace: ws, mock: newMock(nil)}
	defer f.mock.Close()
	if err := f.prepare(); err != nil {
		return nil, err
	}
	evaluators := []evaluator{grscEval(f, r.Cached)}
	script, err := filepath.Abs(filepath.Join(ws.peers, "promptfoo/node_modules/.bin/promptfoo"))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(script); err == nil && isIsolated() {
		evaluators = append(evaluators, promptfoo(f, script, r.Cached))
	}

	asked := evalCases
	for _, e := range evaluators {
		e.check = func() error { return f.checkEvaluation(asked, e.reports) }
		if err := f.addRunner(e.invocation); err != nil {
			return nil, err
		}
	}
	// The first runs fill the caches, and let promptfoo make its database.
	for _, runner := range f.runners {
		if _, err := f.measureTime(ctx, runner); err != nil {
			return nil, fmt.Errorf("the first run of %s: %w", runner.name, err)
		}
	}
	if r.Cached {
		asked = 0
	}
	return f.measure(ctx)
}

// checkEvaluation fails unless the run that has just ended asked each of the first
// so many questions once and no other, and printed all that it must report.
func (f *fixture) checkEvaluation(asked int, reports []string) error {
	err := f.batchMock.askedOnce(1, asked)
	for _, part := range reports {
		if out := f.stdout.String(); !strings.Contains(out, part) {
			return errors.Join(err, fmt.Errorf("the report lacks %q: %.2000s", part, out))
		}
	}
	return err
}
