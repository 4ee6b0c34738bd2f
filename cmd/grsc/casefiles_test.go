package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ownFilesCase holds a script, a script that it uses, a schema and a document.
const ownFilesCase = `grsc --model=m bin/outer.grsc notes.txt

-- bin/outer.grsc --
"""
Usage: outer <doc>
"""
use: [./inner.grsc]
schema: count.json
---
Count: {{file.doc}}
-- bin/inner.grsc --
"""
Usage: inner
"""
---
The case's inner script.
-- bin/count.json --
{"type": "integer", "maximum": 4711}
-- notes.txt --
The case's notes.
-- reply.1 --
call script__inner {}
-- reply.2 --
text Three.
-- reply.3 --
text 3
`

func TestCaseThatHoldsItsOwnFiles(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).offline()
	temp := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		s.setenv(name, temp)
	}
	s.write("cases/own.test", ownFilesCase)
	// Files of the same names, beside the case and in the working directory, must not be read.
	for _, name := range []string{"bin/outer.grsc", "bin/inner.grsc", "bin/count.json", "notes.txt"} {
		s.write(name, "A decoy.\n")
		s.write("cases/"+name, "A decoy.\n")
	}
	s.wantTest("--update cases", 0, "1 passed, 0 failed")
	s.wantTest("cases", 0, "1 passed, 0 failed")

	_, requests, _ := strings.Cut(s.read("cases/own.test"), "-- request.1 --")
	for _, part := range []string{"The case's notes.", "The case's inner script.", "4711", "-- stdout --\n3\n"} {
		if !strings.Contains(requests, part) {
			t.Errorf("the run lacks %q:\n%s", part, requests)
		}
	}
	left, err := os.ReadDir(temp)
	must(t, err)
	if len(left) > 0 {
		t.Errorf("the temporary folder still holds %v", left)
	}
}

func TestMessageAboutACasesOwnFileNamesNoFolder(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).offline()
	s.write("cases/broken.test", `grsc s.grsc
status 65

-- s.grsc --
"""
Usage: s
-- stdout --
Stale.
`)
	s.wantTest("--update", 0, "1 passed, 0 failed")
	if text := s.read("cases/broken.test"); !strings.Contains(text, "-- stderr --\ngrsc: s.grsc:1:1: ") {
		t.Errorf("want the script's own name in the message:\n%s", text)
	}
	s.wantTest("", 0, "1 passed, 0 failed")
}

// A case can come from anyone, and its replies choose the paths that a used
// script reads. They reach only the plain files below the case's folder.
func TestCaseConfinesThePathsInItsReplies(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).offline()
	s.write("cases/outer.grsc", scriptWith("outer", "use: [./inner.grsc]", "Delegate."))
	s.write("cases/inner.grsc", scriptWith("inner <doc>", "", "{{file.doc}}"))
	s.write("cases/open.txt", "Open text.\n")
	s.write("cases/.hidden", "Private text.\n")
	s.write("above.txt", "Private text.\n")

	for path, want := range map[string]string{
		"open.txt":     "Open text.",
		".hidden":      "dotfiles are not readable",
		"../above.txt": "it is outside the permitted folder",
		filepath.ToSlash(filepath.Join(s.dir, "above.txt")): "it is outside the permitted folder",
	} {
		replies := "-- reply.1 --\ncall script__inner {\"doc\":\"" + path + "\"}\n-- reply.2 --\ntext Done.\n"
		if path == "open.txt" { // only then does the used script get as far as a request
			replies += "-- reply.3 --\ntext Done.\n"
		}
		s.write("cases/read.test", "grsc --model=m outer.grsc\n"+replies)
		s.wantTest("--update cases", 0, "1 passed, 0 failed")
		text := s.read("cases/read.test")
		if !strings.Contains(text, want) || strings.Contains(text, "Private text.") {
			t.Errorf("%s: want %q and no private text:\n%s", path, want, text)
		}
	}
}
