package docopt

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/internal/dev/corpus"
)

func TestOfficialCases(t *testing.T) {
	type official struct {
		Doc  string
		Argv []string
		Want any
	}
	cases := corpus.Lines[official](t, "docopt-cases.jsonl")
	if len(cases) != 175 {
		t.Errorf("read %d cases, want 175", len(cases))
	}
	for _, c := range cases {
		values, err := mustParse(t, c.Doc).Match(c.Argv)
		if errors.Is(err, ErrVersion) {
			values, err = matchVersionAsFlag(t, c.Doc, c.Argv)
		}
		var got any = asJSON(values)
		if errors.As(err, new(*ArgError)) {
			got = "user-error"
		}
		if !reflect.DeepEqual(got, c.Want) {
			t.Errorf("%q with %q\n got %v (%v)\nwant %v", c.Doc, c.Argv, got, err, c.Want)
		}
	}
}

// matchVersionAsFlag matches argv as the official cases do, with --version as an
// ordinary flag. It gives the flag a name without special meaning while it matches.
func matchVersionAsFlag(t *testing.T, doc string, argv []string) (Values, error) {
	t.Helper()
	const flag, standIn = "--version", "--versioned"
	renamed := make([]string, len(argv))
	for i, word := range argv {
		renamed[i] = strings.ReplaceAll(word, flag, standIn)
	}
	values, err := mustParse(t, strings.ReplaceAll(doc, flag, standIn)).Match(renamed)
	if err != nil {
		return nil, err
	}
	values[flag] = values[standIn]
	delete(values, standIn)
	return values, nil
}

// asJSON gives values the types that the official cases decode to.
func asJSON(values Values) map[string]any {
	object := map[string]any{}
	for key, v := range values {
		words := []any{}
		for _, w := range v.Words {
			words = append(words, w)
		}
		object[key] = [...]any{Flag: v.Count == 1, Count: float64(v.Count), Single: append(words, nil)[0], List: words}[v.Kind]
	}
	return object
}

func mustParse(t testing.TB, doc string) *Usage {
	t.Helper()
	u, err := Parse(doc)
	if err != nil {
		t.Fatalf("Parse(%q): %v", doc, err)
	}
	return u
}
