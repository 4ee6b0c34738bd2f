//go:build soak && linux

package soak

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	mebibyte   = 1 << 20
	cpuSeconds = 20 // ample for reading up to any limit, on a slow machine too
)

// endless is a reader that repeats its text forever.
func endless(text string) io.Reader {
	return &cycle{text: strings.Repeat(text, 1+(64<<10)/len(text))}
}

type cycle struct {
	text string
	at   int
}

func (c *cycle) Read(p []byte) (int, error) {
	n := copy(p, c.text[c.at:])
	c.at = (c.at + n) % len(c.text)
	return n, nil
}

func flood(head, text string) io.Reader {
	return io.MultiReader(strings.NewReader(head), endless(text))
}

// writeText makes a sparse file that holds text up to grsc's largest size limit.
func writeText(path string, size int64) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f, endless("text\n"), min(size, 65*mebibyte))
	return errors.Join(err, f.Truncate(size), f.Close())
}

func nest(open, middle, shut string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(shut, depth)
}

// An excess describes a run whose input exceeds one of grsc's limits.
type excess struct {
	name   string
	args   string // split at spaces
	script string // s.grsc
	config string // .mcp.json
	sizes  map[string]int64
	stdin  io.Reader
	reply  func() io.Reader // the provider's; by default a call, then its result as the answer
	result func(id string) io.Reader
	via    string // the transport of result, the MCP server's reply to a call

	status int
	says   string // a pattern
	memory int    // the cap, in MiB
}

// check runs grsc under kernel limits on memory and CPU time. A run that
// reaches one is killed, and so ends with a status other than the expected one.
func (e excess) check(t *testing.T) {
	s, err := newSandbox(func(conn net.Conn) {
		eachRequest(conn, func(m rpc) bool {
			_, err := io.Copy(conn, io.MultiReader(e.answer(m), strings.NewReader("\n")))
			return err == nil
		})
	})
	must(t, err)
	defer s.close()
	s.mux.HandleFunc("/v1/", e.chat)
	s.mux.Handle("/mcp", overHTTP(e.serveHTTP))
	must(t, s.write("s.grsc", cmp.Or(e.script, classic("", "", "Work."))))
	if e.config != "" {
		must(t, s.write(".mcp.json", e.config))
	}
	if e.via != "" {
		must(t, s.addServer(e.via))
	}
	for name, size := range e.sizes {
		must(t, writeText(filepath.Join(s.dir, name), size))
	}

	// The cap is on what is mapped, of which Go leaves up to 100 MiB untouched.
	capped := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && GOMAXPROCS=2 exec "$@"`, (e.memory+100)<<10, cpuSeconds)
	got, err := s.run(e.stdin, append([]string{"sh", "-c", capped, "sh", grsc}, strings.Fields(cmp.Or(e.args, "s.grsc"))...)...)
	must(t, err)
	said := got.stdout + got.stderr
	if got.status != e.status || !regexp.MustCompile(e.says).MatchString(said) {
		t.Errorf("want status %d and %q, got %d and\n%.600s", e.status, e.says, got.status, said)
	}
	t.Logf("%v of CPU: %.200q", got.cpu, said)
}

func (e excess) chat(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if e.reply != nil {
		io.Copy(w, e.reply())
		return
	}
	next := reply{tokens: []string{"call"}}
	if messages, err := messagesOf(body); err == nil && messages.results() != nil {
		next = reply{text: messages.results()[0].text}
	}
	damage(nil, none, next.openAIFrames()).write(w)
}

func (e excess) answer(m rpc) io.Reader {
	if m.Method == "tools/call" {
		return e.result(string(m.ID))
	}
	return strings.NewReader(m.answer(true, false))
}

func (e excess) serveHTTP(w http.ResponseWriter, _ *http.Request, m rpc) {
	if e.via == "http-events" {
		w.Header().Set("Content-Type", "text/event-stream")
		io.Copy(w, io.MultiReader(strings.NewReader("data: "), e.answer(m), strings.NewReader("\n\n")))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	io.Copy(w, e.answer(m))
}
