package yamlfm

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/internal/dev/corpus"
)

// decoded returns n as encoding/json would read it.
func decoded(t *testing.T, n *Node) (v any) {
	t.Helper()
	if err := json.Unmarshal([]byte(toJSON(t, n)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func toJSON(t *testing.T, n *Node) string {
	t.Helper()
	data, err := n.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func refusedByName(err error) bool { return strings.Contains(err.Error(), "not supported") }

func TestPublicFrontMatter(t *testing.T) {
	cases := corpus.Lines[struct {
		Source, Frontmatter string
		Want                any
	}](t, "frontmatter.jsonl")
	refused := 0
	for _, c := range cases {
		n, err := Parse(c.Frontmatter)
		switch {
		case err != nil && refusedByName(err):
			refused++
		case err != nil:
			t.Errorf("%s: %v", c.Source, err)
		case !reflect.DeepEqual(decoded(t, n), c.Want):
			t.Errorf("%s:\n got %v\nwant %v", c.Source, decoded(t, n), c.Want)
		}
	}
	t.Logf("%d of %d refused by name", refused, len(cases))
	if refused > 3 {
		t.Error("want at most 3 refusals")
	}
}

func TestYAMLSuite(t *testing.T) {
	cases := corpus.Lines[struct {
		ID, YAML string
		Want     any
		Fail     bool
	}](t, "yaml-suite.jsonl")
	read, refused := 0, 0
	for _, c := range cases {
		n, err := Parse(c.YAML)
		switch {
		case c.Fail:
			if err == nil {
				t.Errorf("%s: accepted %q", c.ID, c.YAML)
			}
		case err != nil && refusedByName(err):
			refused++
		case err != nil:
			t.Errorf("%s: %q: %v", c.ID, c.YAML, err)
		case !reflect.DeepEqual(decoded(t, n), c.Want):
			t.Errorf("%s: %q:\n got %#v\nwant %#v", c.ID, c.YAML, decoded(t, n), c.Want)
		default:
			read++
		}
	}
	t.Logf("valid cases: %d read, %d refused by name", read, refused)
	if read < 160 {
		t.Error("want at least 160 read")
	}
}

func TestPublicLooseFrontMatter(t *testing.T) {
	cases := corpus.Lines[struct {
		Source, Frontmatter string
		Want                map[string]string
	}](t, "frontmatter-loose.jsonl")
	for _, c := range cases {
		root := ParseLoose(c.Frontmatter)
		for key, want := range c.Want {
			if got := root.Get(key); got == nil || got.Text != want {
				t.Errorf("%s: %s:\n got %+v\nwant %q", c.Source, key, got, want)
			}
		}
	}
}
