package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// These tests pin the messages that need a terminal, a special file or an earlier run.

func TestReadingFromTheTerminalIsAnnounced(t *testing.T) {
	t.Parallel()
	for args, notice := range map[string]string{
		"s.grsc":        "reading the input from the terminal; Ctrl-D ends it",
		"--each s.grsc": "reading lines from the terminal; Ctrl-D ends them",
	} {
		s := helloSandbox(t, "text Hello.")
		s.write("s.grsc", scriptHead+"{{stdin}}\n")
		p := s.command("grsc", strings.Fields(args)...)
		terminal := p.startOnTerminal()
		readUntil(t, terminal, notice)
		fmt.Fprint(terminal, "Hi.\n\x04")
		readUntil(t, terminal, "Hello.")
		readRest(terminal)
		p.expect(0, "")
	}
}

func TestQuestionAboutAChangedFile(t *testing.T) {
	t.Parallel()
	s := newProject(t, "echo", "text Hello.")
	s.check(0, "", "grsc", "trust")
	s.configure(fakeServer("other"))
	p := s.command(s.install(""))
	terminal := p.startOnTerminal()
	question := screen(readUntil(t, terminal, "[y/N] "))
	const want = ".mcp.json has changed since you decided on it. It would\n  run fakemcp other (as a)\nTrust it?"
	if !strings.Contains(question, want) {
		t.Errorf("asked %q, want %q", question, want)
	}
	fmt.Fprintln(terminal, "n")
	readRest(terminal)
	p.expect(0, "")
}

func TestDeniedEnvFileIsMentioned(t *testing.T) {
	t.Parallel()
	s := newProject(t, "${TOOL:-echo}", "text Hello.")
	s.write(".env", "TOOL=other\n")
	script := s.install("--env-file .env")
	s.check(0, "", "grsc", "trust", "--deny", script)
	s.check(0, "", "grsc", "trust")
	s.setenv("GRSC_VERBOSE", "1")
	s.check(0, "going on without .env, as you decided", script)
}

func TestChangedToolListIsMentioned(t *testing.T) {
	t.Parallel()
	s := remembering(t, "echo")
	s.alwaysAnswer()
	s.age(time.Hour)
	s.steer("echo new")
	s.check(0, "the tools have changed; asking again\n", "grsc", "--verbose", helloFile)
}

func TestFullDiskIsReported(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer full.Close()
	p := helloSandbox(t, "text Hello.").command("grsc", helloFile)
	p.Stdout = full
	p.start()
	p.expect(74, "the output could not be written: ")
}

func TestReadRefusesSpecialFiles(t *testing.T) {
	t.Parallel()
	for name, reason := range map[string]string{
		"fifo": "it is not a regular file or a folder",
		"loop": "too many symbolic links",
	} {
		s := helloSandbox(t, `call read {"path":"`+name+`"}`, "text Done.")
		s.write("sk/SKILL.md", "---\nname: sk\ndescription: Helps.\n---\nRead notes.md and help.\n")
		s.write("sk/notes.md", "Notes.\n")
		must(t, syscall.Mkfifo(filepath.Join(s.dir, "sk/fifo"), 0o600))
		must(t, os.Symlink("loop", filepath.Join(s.dir, "sk/loop")))
		s.check(0, "", "grsc", "sk")
		if got := s.lastResult(); !strings.Contains(got, reason) {
			t.Errorf("the result is %q, want %q", got, reason)
		}
	}
}

func TestModelIsToldWhyACommandWasNotRun(t *testing.T) {
	t.Parallel()
	const policy = ". No command is allowed in advance. Any other is shown to the user for approval, so it must be short."
	tooLong := `call run {"argv":["fakemcp","` + strings.Repeat("a", 2000) + `"]}`
	s := helloSandbox(t, tooLong+"\n"+`call run {"argv":["fakemcp"]}`, "text Done.")
	s.write("sk/SKILL.md", "---\nname: sk\ndescription: Helps.\nallowed-tools: Bash\n---\nRun a command.\n")
	p := s.command("grsc", "sk")
	terminal := p.startOnTerminal()
	readUntil(t, terminal, "[y/N] ")
	fmt.Fprintln(terminal, "n")
	readRest(terminal)
	p.expect(0, "")
	request := s.lastRequest().String()
	for _, reason := range []string{
		"the command and its stdin are too long to show to the user, who is asked about at most 1500 bytes in 20 lines",
		"the user declined the command",
	} {
		if !strings.Contains(request, reason+policy) {
			t.Errorf("the request lacks %q:\n%s", reason+policy, request)
		}
	}
}

func TestMissingCertificateBundleIsNamed(t *testing.T) {
	t.Parallel()
	e := startEcho(t, admitAll, (*httptest.Server).StartTLS)
	e.setenv("SSL_CERT_FILE", "absent.pem")
	e.check(69, "cannot read SSL_CERT_FILE: ", "grsc", "-e", "1")
}
