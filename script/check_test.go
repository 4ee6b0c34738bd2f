package script

import "testing"

func FuzzCheck(f *testing.F) {
	f.Add("\uFEFF\r\n#!grsc\r\n\"\"\"\nUsage: a [-v] <x>\n\"\"\"\n---\n{{file.v}} {{env:X}} {{#if x}}{{#each y}}{{/if}} {% z %}")
	f.Add("---\nmetadata:\n  garrascript:\n    usage: a <x>\n    user: \"\\x7b{y}} \\\"{{y}}\"\n---\nHi.")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("SKILL.md", text)
		if err != nil {
			return
		}
		found := s.Check(func(string) (string, error) { return "", nil })
		if len(found) > MaxFindings {
			t.Errorf("%d findings", len(found))
		}
		for _, e := range found {
			if e.Line < 1 || e.Col < 1 {
				t.Errorf("%v has no position", e)
			}
		}
	})
}
