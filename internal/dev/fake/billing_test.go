package fake

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestMeter(t *testing.T) {
	const marker = `,"cache_control":{"type":"ephemeral"}`
	long := strings.Repeat("word", 2000)
	text := func(text, marker string) string { return fmt.Sprintf(`{"type":"text","text":%q%s}`, text, marker) }
	user := func(blocks ...string) string {
		return `{"messages":[{"role":"user","content":[` + strings.Join(blocks, ",") + `]}]}`
	}
	const breakpoint, explicit = `,"prompt_cache_breakpoint":{"mode":"explicit"}`, `,"prompt_cache_options":{"mode":"explicit"}`
	input := func(options string, parts ...string) string {
		return `{"input":[{"role":"user","content":[` + strings.Join(parts, ",") + `]}]` + options + `}`
	}
	for _, tt := range []struct {
		name          string
		first, second string
		latency       time.Duration
		reads, writes bool // in the second request
	}{
		{"unmarked", user(text(long, "")), user(text(long, "")), 0, false, false},
		{"too short", user(text("a", marker)), user(text("a", marker)), 0, false, false},
		{"shared start", user(text(long, marker), text("a", "")), user(text(long, marker), text("b", "")), 0, true, false},
		{"before the reply began", user(text(long, marker)), user(text(long, marker)), time.Hour, false, true},
		{"different ends", user(text(long, ""), text("a", marker)), user(text(long, ""), text("b", marker)), 0, false, true},
		{"growing", `{"messages":[{"role":"user","content":"` + long + `"}]` + marker + `}`, user(text(long, ""), text("b", marker)), 0, true, true},
		{"beyond the look back", user(text(long, marker)), user(text(long, ""), strings.Repeat(text("a", "")+",", 20)+text("b", marker)), 0, false, true},
		{"Responses, unasked", input("", text("a", "")), input("", text(long, "")), 0, false, true},
		{"Responses, told not to", input(explicit, text(long, "")), input(explicit, text(long, "")), 0, false, false},
		{"Responses, shared start", input(explicit, text(long, breakpoint)), input(explicit, text(long, breakpoint), text("b", "")), 0, true, false},
	} {
		m := meter{latency: tt.latency, entries: make(map[[sha256.Size]byte]time.Time)}
		m.charge([]byte(tt.first))
		usage, err := m.charge([]byte(tt.second))
		if err != nil || (usage.CachedTokens > 0) != tt.reads || (usage.CacheWriteTokens > 0) != tt.writes {
			t.Errorf("%s: got %+v, %v", tt.name, usage, err)
		}
	}
}
