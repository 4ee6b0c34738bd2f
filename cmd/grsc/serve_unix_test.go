//go:build unix

package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestServeReportsWriting(t *testing.T) {
	t.Parallel()
	for name, delta := range map[string]string{
		"text":      `"content":"Hello"`,
		"reasoning": `"reasoning":"Hello"`,
		"a call":    `"tool_calls":[{"index":0,"id":"a","function":{"name":"write","arguments":"{"}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEcho(t, func(w http.ResponseWriter, r *http.Request, _ int) bool {
				fmt.Fprintf(w, `data: {"choices":[{"delta":{%s}}]}`+"\n\n", delta)
				http.NewResponseController(w).Flush()
				return waitFor(r, nil)
			})
			p := e.command("grsc", "serve", echoFile)
			r, w := pipe(t)
			p.Stdin, p.Stdout = strings.NewReader(echoCall(1, `"progressToken":7`)), w
			p.start()
			readUntil(t, r, `{"progressToken":7,"progress":1,"message":"the model has written about `)
			r.Close()
			p.expectDeath(syscall.SIGPIPE)
		})
	}
}

func TestServeStopsWhenItsOutputCloses(t *testing.T) {
	t.Parallel()
	for _, endsInput := range []bool{false, true} {
		t.Run(fmt.Sprint("input ended: ", endsInput), func(t *testing.T) {
			const calls = 3
			e := newEcho(t, func(_ http.ResponseWriter, r *http.Request, _ int) bool { return waitFor(r, nil) })
			p := e.command("grsc", "serve", "--log=runs.jsonl", echoFile)
			stdin, requests := pipe(t)
			replies, stdout := pipe(t)
			p.Stdin, p.Stdout = stdin, stdout
			p.start()
			for n := range calls {
				fmt.Fprint(requests, echoCall(n, ""))
			}
			if endsInput {
				requests.Close()
			}
			e.awaitRequests(calls)
			replies.Close()
			p.expectDeath(syscall.SIGPIPE)
			e.wantRequests(calls, 0)
			if log := e.contents()[filepath.Join(e.dir, "runs.jsonl")]; strings.Count(log, "the client has gone") != calls {
				t.Errorf("the log is\n%s", log)
			}
		})
	}
}

func TestIdleServerEndsWhenItsOutputCloses(t *testing.T) {
	t.Parallel()
	p := helloSandbox(t).command("grsc", "serve", helloFile)
	stdin, _ := pipe(t)
	replies, stdout := pipe(t)
	p.Stdin, p.Stdout = stdin, stdout
	p.start()
	replies.Close()
	p.expectDeath(syscall.SIGPIPE)
}
