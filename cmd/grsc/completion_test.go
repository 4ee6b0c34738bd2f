package main

import (
	"strings"
	"testing"
)

// The golden cases pin the code for scripts. That for grsc itself lists every
// option, so only the rows of its commands and a sample of the rest are checked.
func TestCompletionOfGrscItself(t *testing.T) {
	t.Parallel()
	rows := []string{
		`'' valued '--model' `,
		`'' word '--version' 'show the version'`,
		`'' sub '-e' 'run the next word as a prompt'`,
		`'' sub 'check' 'find mistakes in scripts'`,
		`'' sub 'completion' 'print Tab completion for a shell'`,
		`'completion' word 'fish' `,
		`'' sub 'serve' 'offer scripts as MCP tools'`,
		`'serve' valued '--http' `,
		`'' sub 'test' 'run recorded cases'`,
		`'test' word '--update' `,
		`'' sub 'trust' 'approve this directory`,
		`'s configuration'`, // the shells escape the quote between differently
		`'trust' word '--deny' `,
	}
	s := newSandbox(t)
	for _, shell := range []string{"bash", "zsh", "fish"} {
		code := s.check(0, "", "grsc", "completion", shell).stdout.String()
		for _, row := range rows {
			if !strings.Contains(code, row) {
				t.Errorf("the code for %s lacks the row %s", shell, row)
			}
		}
	}
}
