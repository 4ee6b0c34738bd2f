package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/aldrinleal/garrascript/mcp"
)

// survivors returns the servers of this sandbox that still run.
func (s *sandbox) survivors() []string {
	return slices.DeleteFunc(s.logged("start"), func(pid string) bool {
		dir, _ := os.Readlink(filepath.Join("/proc", pid, "cwd")) // a zombie has none
		return dir != s.dir
	})
}

func (s *sandbox) killSurvivors() {
	for _, survivor := range s.survivors() {
		if pid, err := strconv.Atoi(survivor); err == nil {
			syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// An ending is one way for a run to end.
type ending struct {
	name, reply, timeout string
	status               int
	signal               syscall.Signal
}

// endings lists every way out. The reply hang keeps a run waiting on a child.
func endings(hang string) []ending {
	return []ending{
		{name: "answer", reply: "text Hello."},
		{name: "exit tool", reply: `call exit {"code":3,"message":"No."}`, status: 3},
		{name: "error", reply: "http 400", status: 69},
		{name: "timeout", reply: hang, timeout: "2s", status: 124},
		{name: "SIGINT", reply: hang, signal: syscall.SIGINT},
		{name: "SIGTERM", reply: hang, signal: syscall.SIGTERM},
		{name: "SIGHUP", reply: hang, signal: syscall.SIGHUP},
		{name: "closed stdout", reply: "text Hello.", signal: syscall.SIGPIPE},
	}
}

func TestNoProcessOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for _, e := range endings("call a__hang {}") {
		for _, kind := range []string{"-stubborn", "-launcher", "-daemon"} {
			t.Run(e.name+"/"+kind[1:], func(t *testing.T) {
				t.Parallel()
				e.test(t, newProject(t, kind+" hang").sandbox)
			})
		}
	}
}

func (e ending) test(t *testing.T, s *sandbox) {
	s.server.Always(parseReply(t, e.reply))
	defer s.killSurvivors()
	s.setenv("GRSC_TIMEOUT", e.timeout)
	p := s.command("grsc", "--quiet", helloFile)
	if e.signal == syscall.SIGPIPE {
		p.Stdout = closedPipe(t)
	}
	p.start()
	if e.signal != 0 && e.signal != syscall.SIGPIPE {
		s.await("the call", func() bool { return len(s.logged("call")) > 0 && len(s.survivors()) > 0 })
		must(t, p.Process.Signal(e.signal))
	}
	if e.signal != 0 {
		p.expectDeath(e.signal)
	} else {
		p.expect(e.status, "")
	}
	s.awaitNoServers()
}

// awaitNoServers allows for the time that a killed process takes to go.
func (s *sandbox) awaitNoServers() {
	s.t.Helper()
	s.await("the servers to end", func() bool { return len(s.survivors()) == 0 })
}

func TestNoProcessOutlivesAnUnfinishedStart(t *testing.T) {
	t.Parallel()
	s := newProject(t, "-stubborn -wait=never")
	defer s.killSurvivors()
	p := s.command("grsc", helloFile)
	p.start()
	s.await("the server", func() bool { return len(s.logged("start")) > 0 })
	must(t, p.Process.Signal(syscall.SIGTERM))
	p.expectDeath(syscall.SIGTERM)
	s.awaitNoServers()

	s.write(".mcp.json", `{"a":{`+fakeServer("-stubborn -wait=never")+`},"b":{`+fakeServer("-say=broken -fail")+`}}`)
	s.check(69, "broken", "grsc", helloFile)
	s.awaitNoServers()
}

func TestTimeLimitOutlastsABlockedServerLog(t *testing.T) {
	t.Parallel()
	s := newProject(t, "-stubborn -noise=1 hang")
	s.alwaysAnswer()
	defer s.killSurvivors()
	p := s.command("grsc", "--verbose", "--timeout=1", helloFile)
	_, p.Stderr = pipe(t)
	if status := p.run(); status != 124 || len(s.survivors()) > 0 {
		t.Errorf("status %d, and %v left running", status, s.survivors())
	}
}

func TestServeLeavesNoZombies(t *testing.T) {
	t.Parallel()
	s := newProject(t, "orphan")
	s.callingModel("a__orphan")
	c := s.serve(mcp.Stdio, "--mcp-config=.mcp.json", "row.grsc")
	for range 100 {
		c.want("row", `{"stdin":"x"}`, false, "Done.")
	}
	grsc := parentOf("/proc/" + s.logged("start")[0])
	s.await("grsc to have no child but the server", func() bool {
		all, _ := filepath.Glob("/proc/[0-9]*")
		return len(slices.DeleteFunc(all, func(dir string) bool { return parentOf(dir) != grsc })) == 1
	})
}

// parentOf returns the parent of the process with that folder in /proc.
func parentOf(dir string) string {
	status, _ := os.ReadFile(dir + "/status") // it may have gone
	_, rest, _ := strings.Cut(string(status), "PPid:")
	parent, _, _ := strings.Cut(rest, "\n")
	return parent
}
