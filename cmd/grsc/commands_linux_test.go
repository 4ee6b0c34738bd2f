package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestFilesStayInTheirFolder(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ script, call string }{
		"read": {"SKILL.md", `call read {"path":%q}`},
		"use":  {"s.grsc", `call script__show {"doc":%q}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newProject(t, "")
			s.home.write("private", "withheld")
			s.write(".env", "withheld")
			s.write("public", "passed")
			s.write("SKILL.md", "---\nname: "+filepath.Base(s.dir)+"\n---\nDo it.\n") // so the folder is its own
			s.write("s.grsc", scriptWith("s", "use: [./show.grsc]", "Do it."))
			s.write("show.grsc", scriptWith("show <doc>", "", "{{file.doc}}"))
			private := filepath.Join(s.home.dir, "private")
			relative, err := filepath.Rel(s.dir, private)
			must(t, err)
			for link, target := range map[string]string{"out": private, "up": relative, "home": s.home.dir, "dot": ".env", "in": "public"} {
				must(t, os.Symlink(target, filepath.Join(s.dir, link)))
			}
			must(t, syscall.Mkfifo(filepath.Join(s.dir, "fifo"), 0o600))

			sent := func(path string) string {
				provider := helloSandbox(t, fmt.Sprintf(tt.call, path))
				provider.alwaysAnswer()
				s.setenv("OPENROUTER_BASE_URL", provider.server.URL)
				s.check(0, "", "grsc", "--no-mcp", tt.script)
				return fmt.Sprint(provider.server.Requests())
			}
			for _, path := range []string{private, relative, "out", "up", "home/private", "dot", "fifo", filepath.Join(s.dir, ".env")} {
				if strings.Contains(sent(path), "withheld") {
					t.Errorf("%s was read", path)
				}
			}
			for _, path := range []string{"in", filepath.Join(s.dir, "public")} {
				if !strings.Contains(sent(path), "passed") {
					t.Errorf("%s was not read", path)
				}
			}
		})
	}
}

const (
	// leave ends at once, and leaves behind a process that ignores signals and holds its output open.
	leave = "#!/bin/sh\ntrap '' TERM INT HUP\n/bin/sleep 60 &\necho start $! >> fakemcp.log\n"
	// linger waits for that process.
	linger = leave + "echo start $$ >> fakemcp.log\necho call linger >> fakemcp.log\nwait\n"

	callLeave  = `call run {"argv":["./leave"]}`
	callLinger = `call run {"argv":["./linger"]}`
)

func TestNoCommandOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for _, e := range endings(callLinger) {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			s := helloSandbox(t, callLeave)
			s.write("leave", leave)
			s.write("linger", linger)
			s.setenv("GRSC_ALLOW", "sh")
			e.test(t, s)
			if len(s.logged("start")) == 0 {
				t.Error("no command ran")
			}
		})
	}
}

func TestNoCommandOutlivesTheServer(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, callLinger)
	defer s.killSurvivors()
	s.write("linger", linger)
	p := s.command("grsc", "serve", "--quiet", "--allow=./linger", helloFile)
	p.Stdin = strings.NewReader(handshake + rawCall("hello"))
	p.start()
	s.await("the command", func() bool { return len(s.logged("call")) > 0 })
	must(t, p.Process.Signal(syscall.SIGTERM))
	p.expectDeath(syscall.SIGTERM)
	s.awaitNoServers()
}

func TestQuestionBeforeACommand(t *testing.T) {
	t.Parallel()
	for answer, runs := range map[string]int{"y": 1, "n": 0, "": 0} {
		for _, piped := range []bool{false, true} {
			t.Run(fmt.Sprintf("%q piped=%v", answer, piped), func(t *testing.T) {
				t.Parallel()
				const call = `call run {"argv":["scripts/note","hidden\r\u001b[2Kshown"],"stdin":"its input"}`
				s := helloSandbox(t, call, call, "text Done.")
				s.write("SKILL.md", "Run scripts/note.\n")
				s.write("scripts/note", "#!/bin/sh\necho call note >> fakemcp.log\n")
				p := s.command("grsc", "SKILL.md")
				if piped {
					p.Stdin = strings.NewReader("y\ny\n")
				}
				terminal := p.startOnTerminal()
				question := screen(readUntil(t, terminal, "[y/N] "))
				if !strings.Contains(question, "scripts/note") || !strings.Contains(question, "its input") || strings.ContainsAny(question, "\r\x1b") || len(s.logged("call")) > 0 {
					t.Errorf("asked %q after the commands %q", question, s.logged("call"))
				}
				fmt.Fprintln(terminal, answer)
				readUntil(t, terminal, "[y/N] ") // an answer covers one command
				fmt.Fprintln(terminal, "n")
				readUntil(t, terminal, "Done.")
				p.expect(0, "")
				if got := len(s.logged("call")); got != runs {
					t.Errorf("the command ran %d times, want %d", got, runs)
				}
			})
		}
	}
}

func TestTypeAheadApprovesNothing(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "stall\n"+`call run {"argv":["scripts/note"]}`, "text Done.")
	s.write("SKILL.md", "Run scripts/note.\n")
	s.write("scripts/note", "#!/bin/sh\necho call note >> fakemcp.log\n")
	p := s.command("grsc", "SKILL.md")
	terminal := p.startOnTerminal()
	s.awaitStall(p)
	fmt.Fprintln(terminal, "y")
	readUntil(t, terminal, "y\r\n")
	s.server.Resume()
	readUntil(t, terminal, "[y/N] ")
	fmt.Fprintln(terminal, "n")
	readRest(terminal)
	if status := p.wait(); status != 0 || len(s.logged("call")) > 0 {
		t.Errorf("status %d; ran %v", status, s.logged("call"))
	}
}

func TestLinkNamedSkillOpensNoFolder(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text Done.")
	s.write("private/config", "Host x\n")
	s.write("private/secret", "x\n")
	must(t, os.Symlink("private/config", filepath.Join(s.dir, "SKILL.md")))
	s.check(0, "", "grsc", "SKILL.md", "go")
	if tools := s.server.Requests()[0].Tools; slices.Contains(tools, "read") {
		t.Errorf("the tools are %v", tools)
	}
}
