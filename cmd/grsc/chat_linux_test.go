package main

import (
	"io"
	"strings"
	"testing"
)

func TestChat(t *testing.T) {
	t.Parallel()
	s := newProject(t, "echo", "text Which season?", "text Half\nfinish length", "call a__echo {}", "text Leaves fall.")
	s.write("k/SKILL.md", "---\nname: k\n---\nAsk what you need.\n")
	p := s.command("grsc", "--chat", "--trust", "k", "a haiku")
	p.Stdin = strings.NewReader("about rain\n")
	terminal := p.startOnTerminal()
	for _, typed := range []string{"\n", "Spring\n", "Autumn,\n{{input}}\n", "\x04"} {
		readUntil(t, terminal, "> ")
		io.WriteString(terminal, typed)
	}
	readRest(terminal)
	p.expect(0, "")
	s.wantInLastRequest("Ask what you need.", "about rain", "Which season?", "  | Autumn,\n  | {{input}}\n", "echo {}")
	if request := s.lastRequest().String(); strings.Contains(request, "Spring") || len(s.logged("start")) != 1 {
		t.Errorf("the failed message was kept, or the server started %d times:\n%s", len(s.logged("start")), request)
	}
}

func TestChatEndsWithAVerdict(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text Sure?", "text No.\ncall exit {\"code\":3}")
	p := s.command("grsc", "--chat", inTalk, helloFile)
	terminal := p.startOnTerminal()
	readUntil(t, terminal, "> ")
	io.WriteString(terminal, "Yes\n")
	readRest(terminal)
	p.expect(3, "")
	if runs := strings.Count(s.read(talkFile), "\n"); runs != 2 {
		t.Errorf("the conversation has %d runs, want 2", runs)
	}
}

func TestChatSendsNoLineThatWasCut(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text Paste it.")
	p := s.command("grsc", "--chat", helloFile)
	terminal := p.startOnTerminal()
	readUntil(t, terminal, "> ")
	go io.WriteString(terminal, strings.Repeat("x", 6000)+"\n") // its echo must be read meanwhile
	readUntil(t, terminal, "cut a line")
	io.WriteString(terminal, "\x04")
	readRest(terminal)
	p.expect(65, "")
}

func TestChatEndsAtItsCostLimit(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text One.\nusage 1 1 0.5")
	p := s.command("grsc", "--chat", "--max-cost=0.5", helloFile)
	terminal := p.startOnTerminal()
	readUntil(t, terminal, "> ")
	io.WriteString(terminal, "More\n")
	readRest(terminal)
	p.expect(70, "")
}
