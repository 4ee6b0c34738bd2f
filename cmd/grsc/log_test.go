//go:build unix

package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const logFile = "runs.jsonl"

type logLine struct {
	Version, Line, Status         int
	Time                          time.Time
	Seconds                       *float64
	Script, Input, Content, Error string
}

func (s *sandbox) logLines() (lines []logLine) {
	s.t.Helper()
	for text := range strings.Lines(s.read(logFile)) {
		var line logLine
		must(s.t, json.Unmarshal([]byte(text), &line))
		if line.Version != 1 || line.Time.IsZero() || line.Seconds == nil {
			s.t.Fatalf("a line lacks its version, time or seconds: %s", text)
		}
		line.Version, line.Time, line.Seconds = 0, time.Time{}, nil
		lines = append(lines, line)
	}
	return lines
}

func TestLogHasALineForEachRun(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text First.\ncall script__hello {}", "text Inner.", "text It is "+plantedSecret+".", "text Row.", "text Half\nfinish length")
	s.setenv("A_TOKEN", plantedSecret)
	s.setenv("XDG_CONFIG_HOME", s.dir)
	s.write("grsc/env", "GRSC_LOG="+filepath.Join(s.dir, logFile)+"\n")
	s.write("s.grsc", scriptWith("s", "use: ["+helloFile+"]", "Ask."))
	s.check(0, "", "grsc", "--stream", "s.grsc")
	batch := s.command("grsc", "--each", "--jobs=1", "-e", "Repeat:")
	batch.Stdin = strings.NewReader("\nrow " + plantedSecret + "\nLatin-1 \xe9\n")
	batch.start()
	batch.expect(65, "")
	s.check(70, "", "grsc", helloFile)
	s.check(65, "", "grsc", "missing.grsc")
	s.check(0, "", "grsc", "--dry-run", helloFile)
	s.check(0, "", "grsc", helloFile, "--help")

	want := []logLine{
		{Script: "s.grsc", Content: "It is [redacted]."},
		{Script: "-e", Line: 2, Input: "row [redacted]", Content: "Row."},
		{Script: "-e", Line: 3, Input: "Latin-1 \ufffd", Status: 65, Error: "the line is not UTF-8 text"},
		{Script: helloFile, Status: 70, Content: "Half", Error: "the answer was cut off by the token limit"},
		{Script: "missing.grsc", Status: 65, Error: "missing.grsc: no such file or directory"},
	}
	if got := s.logLines(); !slices.Equal(got, want) {
		t.Errorf("got\n%+v, want\n%+v", got, want)
	}
}

func TestProcessesShareALog(t *testing.T) {
	t.Parallel()
	const processes, lines = 16, 5
	s := helloSandbox(t)
	s.alwaysAnswer()
	row := strings.Repeat("x", 100<<10)
	var running []*process
	for range processes {
		p := s.command("grsc", "--each", "--log="+logFile, "-e", "Repeat:")
		p.Stdin = strings.NewReader(strings.Repeat(row+"\n", lines))
		p.start()
		running = append(running, p)
	}
	for _, p := range running {
		p.expect(0, "")
	}
	got := s.logLines()
	isTorn := func(line logLine) bool { return line.Input != row || line.Content != "Hello." }
	if len(got) != processes*lines || slices.ContainsFunc(got, isTorn) {
		t.Errorf("got %d lines, want %d whole ones", len(got), processes*lines)
	}
}

func TestLogAfterATornLineAndOnAFullDisk(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text One.", "text "+strings.Repeat("long ", 2000))
	s.write(logFile, `{"version":1,"ti`)
	s.check(0, "", "grsc", "--log="+logFile, helloFile)
	before := s.read(logFile)
	p := s.check(74, logFile+" could not be written", "/bin/sh", "-c", `ulimit -f 2; exec grsc "$@"`, "sh", "--log="+logFile, helloFile)
	if after := s.read(logFile); after != before || !strings.Contains(after, "ti\n{") || p.stdout.Len() < 9000 {
		t.Errorf("printed %d bytes, and the log holds\n%s", p.stdout.Len(), after)
	}
}

func TestLogSpoilsNoOtherFile(t *testing.T) {
	t.Parallel()
	s := helloSandbox(t, "text One.", "text Two.")
	s.check(0, "", "grsc", inTalk, helloFile)
	s.write("map.json", `{"version":3,"sources":[]}`)
	s.write("s.grsc", scriptWith("s <topic>", "", "{{topic}}"))
	for _, other := range []string{talkFile, "map.json", "s.grsc"} {
		before := s.read(other)
		s.check(65, other+" is not a log", "grsc", "--log="+other, helloFile)
		s.check(65, "no such file", "grsc", "--log", other, "sea") // the log's name was forgotten
		if after := s.read(other); after != before {
			t.Errorf("%s became\n%s", other, after)
		}
	}
	s.check(64, "/dev/stderr", "grsc", "--log=-", helloFile)

	s.write("job.txt", "The job starts.\n")
	s.check(0, "", "/bin/sh", "-c", "grsc --log=/dev/stderr "+helloFile+" 2>>job.txt")
	if got := s.read("job.txt"); !strings.Contains(got, `"content":"Two."`) {
		t.Errorf("stderr lacks the line:\n%s", got)
	}
}
