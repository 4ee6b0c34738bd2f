package main

import (
	"strings"
	"testing"
	"time"
)

// longRules is a prompt that is long enough for a provider to cache.
var longRules = strings.Repeat("Follow this rule, as you do all the others.\n", 200)

// whereWritesCost runs test in a sandbox whose fake bills for writes to its cache,
// on each route to a model that does so. Every request gets the last of the
// replies once they run out.
func whereWritesCost(t *testing.T, replies []string, test func(*testing.T, *sandbox)) {
	for provider, model := range map[string]string{"anthropic": "claude-sonnet-5-5", "openrouter": "anthropic/claude-sonnet-5.5", "openai": "gpt-6-sol"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := helloSandbox(t, replies...)
			s.server.Always(parseReply(t, replies[len(replies)-1]))
			s.server.Meter(10 * time.Millisecond)
			s.setenv("GRSC_PROVIDER", provider)
			s.setenv("GRSC_MODEL", model)
			s.setenv("ANTHROPIC_BASE_URL", "http://"+s.server.Host)
			s.setenv("OPENAI_BASE_URL", s.server.URL+"/responses")
			test(t, s)
		})
	}
}

func TestSingleQuestionPaysForNoCacheWrite(t *testing.T) {
	t.Parallel()
	whereWritesCost(t, []string{"call exit {\"code\": 0}"}, func(t *testing.T, s *sandbox) {
		s.write("s.grsc", scriptHead+longRules+"---\nCall exit with 0.\n")
		s.check(0, "", "grsc", "s.grsc")
		if bill := s.server.Bill(); bill.Paid != bill.Uncached || bill.Paid == 0 {
			t.Errorf("%+v", bill)
		}
	})
}

func TestFollowUpReadsTheCache(t *testing.T) {
	t.Parallel()
	whereWritesCost(t, []string{"text Yes."}, func(t *testing.T, s *sandbox) {
		s.check(0, "", "grsc", "--conversation=talk", "-e", longRules)
		second := s.command("grsc", "--conversation=talk", "--json", "--price=3,15,0.3", "-e", "Sure?")
		second.start()
		second.expect(0, "")
		if bill := s.server.Bill(); bill.Paid > 0.7*bill.Uncached || !strings.Contains(second.stdout.String(), `"cached_tokens":2`) {
			t.Errorf("%+v with %s", bill, &second.stdout)
		}
	})
}

func TestBatchWritesWhatItsRowsShareOnce(t *testing.T) {
	t.Parallel()
	for name, prompt := range map[string]string{"system": longRules + "---\n{{stdin}}\n", "user": longRules + "{{stdin}}\n"} {
		t.Run(name, func(t *testing.T) {
			whereWritesCost(t, []string{"text Yes."}, func(t *testing.T, s *sandbox) {
				s.write("s.grsc", scriptHead+prompt)
				batch := s.command("grsc", "--each", "--jobs=26", "s.grsc")
				batch.Stdin = strings.NewReader(strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), "\n"))
				batch.start()
				batch.expect(0, "")
				bill := s.server.Bill()
				if oneRow := bill.Uncached / 26; float64(bill.Written) > oneRow || bill.Paid > 5*oneRow {
					t.Errorf("%+v", bill)
				}
			})
		})
	}
}

func TestRefusalIsPaidForOnce(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ name, keys, refusal string }{
		{"idle tools", "", "tiny does not support tools"},
		{"format", "schema: {type: number}\n", "response_format is not supported"},
		{"temperature", "temperature: 0\n", "Unsupported parameter: 'temperature' is not supported with this model."},
	} {
		t.Run(tt.name, func(t *testing.T) {
			// The sandbox fails the test unless there are exactly four requests.
			s := helloSandbox(t, "http 400\nbody {\"error\":{\"message\":\""+tt.refusal+"\"}}", "text 1", "text 2", "text 3")
			s.write("s.grsc", scriptWith("s", tt.keys, "{{stdin}}"))
			batch := s.command("grsc", "--each", "--jobs=1", "s.grsc")
			batch.Stdin = strings.NewReader("a\nb\nc\n")
			batch.start()
			batch.expect(0, "")
			requests := s.server.Requests()
			if last := requests[len(requests)-1]; len(last.Settings) > 0 || tt.name == "idle tools" && len(last.Tools) > 0 {
				t.Errorf("the last request still has what was refused:\n%s", last.String())
			}
		})
	}
}
