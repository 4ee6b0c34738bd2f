package settings

import (
	"os"
	"strings"
	"testing"
)

func TestManualListsEverySetting(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "| Option | Variable | Script key | Meaning | Default |\n")
	rest, _, _ = strings.Cut(rest, "\n\n")
	lines := strings.Split(rest, "\n")[1:]
	if len(lines) != len(table) {
		t.Fatalf("the page lists %d settings, want %d", len(lines), len(table))
	}
	for i, r := range table {
		var option, variable, key string
		if r.from&user != 0 {
			option, variable = r.option(), r.variable()
		}
		if r.from&author != 0 {
			key = r.key()
		}
		cells := strings.Split(lines[i], "|")
		cell := func(n int) string { return strings.Trim(cells[n], " `") }
		if got, want := [...]string{cell(1), cell(2), cell(3)}, [...]string{option, variable, key}; got != want {
			t.Errorf("row %d names %q, want %q", i+1, got, want)
		}
		if r.fallback != "" && cell(5) != r.fallback {
			t.Errorf("the default of %s is given as %q, want %q", r.name, cell(5), r.fallback)
		}
	}
}
