package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/mcp"
)

const (
	callRuns   = 201
	serveToken = "a-token-for-the-benchmark-0123456789"

	calledScript = "\"\"\"\nAnswers a question.\n\nUsage: ask <question>\n\"\"\"\n---\nBe brief.\n---\n{{question}}\n"
	callerScript = "\"\"\"\nUsage: caller\n\"\"\"\nuse: [./ask.grsc]\n---\nAsk every question.\n"
)

// A caller has one process of grsc run ask.grsc for each of the relay's
// questions. It checks the answers, and returns the time of each call.
type caller func(context.Context, *booth) ([]time.Duration, error)

// A booth is a folder with the two scripts, and the provider behind them.
type booth struct {
	*relay
	grsc, dir string
	env       map[string]string
}

// overhead measures calls to a script, and then their requests without grsc.
func overhead(call caller) func(context.Context, *lab) (results, error) {
	return func(ctx context.Context, l *lab) (results, error) {
		ctx, cancel := context.WithTimeout(ctx, runTimeout)
		defer cancel()
		dir, err := os.MkdirTemp(l.dir, "calls")
		if err != nil {
			return nil, err
		}
		b := &booth{relay: startRelay(cmp.Or(l.runs, callRuns)), grsc: filepath.Join(l.dir, "grsc"), dir: dir}
		defer b.Close()
		b.env = map[string]string{"OPENROUTER_BASE_URL": b.URL + "/v1", "OPENROUTER_API_KEY": "x", "HOME": dir, "GRSC_SERVE_TOKEN": serveToken}
		for name, text := range map[string]string{"ask.grsc": calledScript, "caller.grsc": callerScript} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return nil, err
			}
		}
		times, err := call(ctx, b)
		if err != nil {
			return nil, err
		}
		if err := b.tally.askedOnce(); err != nil {
			return nil, err
		}
		bare, err := b.replay(ctx)
		if err != nil {
			return nil, err
		}
		return results{{name: "grsc", time: median(times)}, {name: "bare", time: median(bare)}}, nil
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// addsUnder is the target of a row that overhead measures.
func addsUnder(limit time.Duration) target {
	return target{fmt.Sprintf("under %v beyond the provider's round trip", limit), func(rs results) verdict {
		added := result{name: "added", time: rs[0].time - rs[1].time}
		return verdict{figures: results{rs[0], rs[1], added}.format(milliseconds), met: added.time < limit}
	}}
}

func (b *booth) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.grsc, args...)
	cmd.Dir = b.dir
	for name, value := range b.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func overStdio(ctx context.Context, b *booth) ([]time.Duration, error) {
	return b.callServer(ctx, mcp.ServerConfig{Transport: mcp.Stdio, Command: b.grsc, Args: []string{"serve", "ask.grsc"}, Env: b.env, Dir: b.dir})
}

func overHTTP(ctx context.Context, b *booth) ([]time.Duration, error) {
	cmd := b.command(ctx, "serve", "--http=127.0.0.1:0", "ask.grsc")
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer cmd.Wait()
	defer cmd.Process.Kill()
	line, _ := bufio.NewReader(stderr).ReadString('\n') // without a line there is no URL
	_, rest, _ := strings.Cut(line, "http://")
	addr, _, ok := strings.Cut(rest, "/mcp")
	if !ok {
		return nil, fmt.Errorf("grsc serve printed no URL: %q", line)
	}
	return b.callServer(ctx, mcp.ServerConfig{
		Transport: mcp.HTTP, URL: "http://" + addr + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + serveToken},
	})
}

// callServer times each call at the client.
func (b *booth) callServer(ctx context.Context, server mcp.ServerConfig) (times []time.Duration, err error) {
	client, err := mcp.Connect(ctx, server, mcp.Options{})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for n := 1; n <= b.calls; n++ {
		start := time.Now()
		got, err := client.Call(ctx, mcp.Tool{Name: "ask"}, callArguments(n))
		times = append(times, time.Since(start))
		if err != nil {
			return nil, err
		}
		if got.IsError || len(got.Content) != 1 || strings.TrimSpace(got.Content[0].Text) != lineAnswer(n) {
			return nil, fmt.Errorf("wrong result for call %d: %+v", n, got)
		}
	}
	return times, nil
}

// nested times each call at the provider, from one turn of the caller to the next.
func nested(ctx context.Context, b *booth) ([]time.Duration, error) {
	var stderr strings.Builder
	cmd := b.command(ctx, "--max-turns="+strconv.Itoa(2*b.calls+1), "caller.grsc")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || string(out) != lastWord+"\n" {
		return nil, errors.Join(err, fmt.Errorf("wrong output %.60q: %s", out, &stderr))
	}
	return b.turns()
}
