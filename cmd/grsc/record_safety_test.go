package main

import (
	"strings"
	"testing"
)

const plantedSecret = "hunter2-secret-99"

func (s *sandbox) wantNotRecorded(secret string) {
	s.t.Helper()
	if text := s.read(recording); strings.Contains(text, secret) {
		s.t.Errorf("the recording holds %s:\n%s", secret, text)
	}
}

func TestRecordKeepsAShellScript(t *testing.T) {
	s := helloSandbox(t)
	s.alwaysAnswer()
	s.write("deploy.sh", "#!/bin/sh\n./deploy prod\n")
	s.check(65, "not a case", "grsc", "--record=deploy.sh", helloFile)
}

func TestRequiredVariableIsMasked(t *testing.T) {
	s := helloSandbox(t, `call run {"argv":["./job"]}`, "text Done.")
	s.setenv("GH_TOKEN", plantedSecret)
	s.write("job", "#!/bin/sh\necho $GH_TOKEN\n")
	s.write("k/SKILL.md", "---\nname: k\nmetadata:\n  openclaw:\n    requires:\n      env: [GH_TOKEN]\n---\nGo.\n")
	s.check(0, "", "grsc", "--allow=./job", "--record="+recording, "k")
	s.wantNotRecorded(plantedSecret)
}

func TestLiteralServerSecretIsMasked(t *testing.T) {
	s := helloSandbox(t, `call a__env {"prefix":"TOKEN"}`, "text Done.")
	s.configure(fakeServer("env") + `,"env":{"TOKEN":"` + plantedSecret + `"}`)
	s.check(0, "", "grsc", "--record="+recording, helloFile)
	s.wantNotRecorded(plantedSecret)
}

func TestVariableInInputIsMasked(t *testing.T) {
	s := helloSandbox(t, "text Done.")
	s.setenv("T", plantedSecret)
	s.write("s.grsc", scriptWith("s <a>", "", "{{env.T}} {{a}} {{stdin}}"))
	trip{args: plantedSecret, stdin: "log " + plantedSecret}.run(s, "--record")
	s.wantNotRecorded(plantedSecret)
}

func TestPromptOfOneVariableReplays(t *testing.T) {
	s := helloSandbox(t, "text Done.")
	s.setenv("T", plantedSecret)
	s.write("s.grsc", scriptWith("s", "", "{{env.T}}"))
	trip{}.run(s, "--record")
	s.wantTest("", 0, "1 passed")
}

func TestCaseInASkillsFolder(t *testing.T) {
	s := helloSandbox(t, "text Done.")
	s.write("k/SKILL.md", "---\nname: k\n---\nGo.\n")
	s.check(0, "", "grsc", "--record=k/"+recording, "k", "x")
	s.wantTest("", 0, "1 passed")
}

func TestUpdateRefusesAMissingScript(t *testing.T) {
	s := newSandbox(t)
	s.write("a.test", "grsc typo.grsc\n")
	s.wantTest("--update", 1, "typo.grsc")
}

func TestOrdinaryServerVariableIsRecorded(t *testing.T) {
	s := helloSandbox(t, "text It is for production.")
	s.setenv("NODE_ENV", "production")
	s.configure(fakeServer("echo") + `,"env":{"NODE_ENV":"${NODE_ENV}"}`)
	s.check(0, "", "grsc", "--trust", "--record="+recording, "-e", "Do it for production.")
	s.wantNotRecorded("[redacted]")
	s.wantTest("", 0, "1 passed")
}

func TestSecretInAToolsResultIsNotRecorded(t *testing.T) {
	s := helloSandbox(t, `call a__env {"prefix":"AWS"}`, "text Done.")
	s.setenv("AWS_SECRET_ACCESS_KEY", plantedSecret)
	s.configure(fakeServer("env"))
	s.write("s.grsc", scriptWith("s", "", "Use {{env.AWS_SECRET_ACCESS_KEY}}."))
	s.check(0, "", "grsc", "--record="+recording, "s.grsc")
	s.wantNotRecorded(plantedSecret)
	s.wantTest("", 0, "1 passed")
}

func TestSecretFromAUsedScriptReplays(t *testing.T) {
	s := helloSandbox(t, "call script__inner {}", "text It is "+plantedSecret+".", "text Done.")
	s.setenv("GH_TOKEN", plantedSecret)
	s.write("s.grsc", scriptWith("s", "use: [inner.grsc]", "Ask."))
	s.write("inner.grsc", scriptWith("inner", "", "Repeat {{env.GH_TOKEN}}."))
	s.check(0, "", "grsc", "--record="+recording, "s.grsc")
	s.wantNotRecorded(plantedSecret)
	s.wantTest("", 0, "1 passed")
	s.check(0, "", "grsc", "--replay="+recording, "s.grsc")
}
