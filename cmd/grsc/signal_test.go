//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// awaitStall returns once the process waits for a reply that has stalled.
func (s *sandbox) awaitStall(p *process) {
	s.t.Helper()
	select {
	case <-s.server.Stalled():
	case <-p.ctx.Done():
		p.wait()
	}
}

// expectDeath waits for the process, which must die quietly by sig.
func (p *process) expectDeath(sig syscall.Signal) {
	p.t.Helper()
	p.wait()
	if status := p.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != sig || p.stderr.Len() > 0 {
		p.t.Errorf("%v with stderr %q; want signal: %v", p.ProcessState, &p.stderr, sig)
	}
}

func TestDiesBySignal(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			s := helloSandbox(t, "text Hel\nstall")
			p := s.command("grsc", helloFile)
			p.start()
			s.awaitStall(p)
			must(t, p.Process.Signal(sig))
			p.expectDeath(sig)
		})
	}
}

// outputs are the ways for text to reach stdout.
var outputs = []struct{ name, option, reply string }{
	{"answer", "--quiet", "text Hello."},
	{"stream", "--stream", "text Hello.\nstall"},
	{"write", "--quiet", `call write {"text":"Hello."}`},
}

// closedPipe returns a pipe that nothing reads.
func closedPipe(t *testing.T) *os.File {
	// No fork may hold a copy of the end that is closed.
	forkLock.Lock()
	defer forkLock.Unlock()
	r, w := pipe(t)
	r.Close()
	return w
}

func TestClosedStdout(t *testing.T) {
	t.Parallel()
	for _, out := range outputs {
		t.Run(out.name, func(t *testing.T) {
			p := helloSandbox(t, out.reply).command("grsc", out.option, helloFile)
			p.Stdout = closedPipe(t)
			p.start()
			p.expectDeath(syscall.SIGPIPE)
		})
	}
}

func TestFullStdout(t *testing.T) {
	t.Parallel()
	for _, out := range outputs {
		t.Run(out.name, func(t *testing.T) {
			full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
			if err != nil {
				t.Skip(err)
			}
			defer full.Close()
			p := helloSandbox(t, out.reply).command("grsc", out.option, helloFile)
			p.Stdout = full
			p.start()
			p.expect(74, "no space left")
		})
	}
}

// Bash goes on with a loop unless the command itself dies by SIGINT.
func TestInterruptStopsAShellLoop(t *testing.T) {
	t.Parallel()
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	s := helloSandbox(t, "stall")
	p := s.command(bash, "--norc", "-c", "for i in 1 2; do grsc "+helloFile+"; echo went on; done")
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.start()
	s.awaitStall(p)
	must(t, syscall.Kill(-p.Process.Pid, syscall.SIGINT))
	p.expectDeath(syscall.SIGINT)
	if p.stdout.Len() > 0 {
		t.Errorf("the loop printed %q", &p.stdout)
	}
}
