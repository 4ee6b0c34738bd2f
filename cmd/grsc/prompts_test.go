package main

import (
	"path/filepath"
	"strings"
	"testing"
)

const includingPrompt = "#!/usr/bin/env grsc\n{{include guide.md}}\n"

func TestCaseSeesIncludedText(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, parseReply(t, "text Hello."))
	s.write("p.grsc", includingPrompt)
	s.write("guide.md", "Greet {{env.CUSTOMER}} warmly.")
	s.setenv("CUSTOMER", "Ana of Lima")
	s.check(0, "", "grsc", "--record=p.test", "p.grsc")
	if recorded := s.read("p.test"); !strings.Contains(recorded, "user: Greet {{env.CUSTOMER}} warmly.") {
		t.Errorf("the case lacks the included text with its placeholder:\n%s", recorded)
	}

	away := s.offline("p.grsc", "guide.md", "p.test")
	away.wantTest("", 0, "1 passed")
	away.check(0, "", "grsc", "--replay=p.test", "p.grsc")
	away.edit("guide.md", "warmly", "coldly")
	away.wantTest("", 1, "+ user: Greet {{env.CUSTOMER}} coldly.")
	away.check(70, "coldly", "grsc", "--replay=p.test", "p.grsc")
}

func TestBatchHashCoversIncludedText(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"p.grsc", "outer.grsc"} {
		s := newSandbox(t, parseReply(t, "text Hello."))
		s.write("p.grsc", includingPrompt)
		s.write("outer.grsc", "#!/usr/bin/env grsc\n---\nuse: [p.grsc]\n---\nAnswer.")
		runBatch := func(guide string, status int, diagnostic string) {
			t.Helper()
			s.write("guide.md", guide)
			p := s.command("grsc", "--each", "--out=out.jsonl", script)
			p.Stdin = strings.NewReader("Ana\n")
			p.start()
			p.expect(status, diagnostic)
		}
		runBatch("Be\nwarm.\n", 0, "")
		runBatch("\uFEFFBe\r\nwarm.\r\n", 0, "") // the one reply is used up, so the answer was kept
		runBatch("Be\ncold.\n", 65, "out.jsonl")
	}
}

func TestCaseOfAScriptOnPathNeedsNoPath(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, parseReply(t, "text Hello."))
	s.write("bin/greet", includingPrompt)
	s.write("bin/guide.md", "Be warm.")
	s.setenv("PATH", filepath.Join(s.dir, "bin"))
	s.check(0, "", "grsc", "--record=p.test", "greet", "Ana")
	s.offline("bin/greet", "bin/guide.md", "p.test").wantTest("", 0, "1 passed")
}
