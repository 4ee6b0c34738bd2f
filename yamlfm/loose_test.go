package yamlfm

import (
	"strings"
	"testing"
)

var looseCases = []struct{ src, want, broken string }{
	{"", `{}`, ""},
	{"- a\n- b", `{}`, ""},
	{"d: Do this: that \r\nn: 1\r\n", `{"d":"Do this: that","n":1}`, "d"},
	{"d: \"open\nm:\n  a: \"b\"", `{"d":"\"open","m":{"a":"b"}}`, "d"},
	{"d: [open\nm: {a: b}\n]", `{"d":"[open","m":{"a":"b"}}`, "d"},
	{"d: {open\n\"m\": 1", `{"d":"{open","m":1}`, "d"},
	{`d: "say "hi" now"`, `{"d":"say \"hi\" now"}`, "d"},
	{"m: {\n  \"a\": [\n1\n]\n}\nn: 1", `{"m":{"a":[1]},"n":1}`, ""},
	{"m: {\n\t\"a\": 1\n}", `{"m":{"a":1}}`, ""},
	{"m: {\n\"a\": {\n\"b\": 1\n}\n}\nn: 1", `{"m":{"a":{"b":1}},"n":1}`, ""},
	{"\uFEFF  d: a: b\n  m:\n    a: 1", `{"d":"a: b","m":{"a":1}}`, "d"},
	{"  d: x\nNote: y\n  m:\n    a: 1", `{"d":"x","Note":"y","m":{"a":1}}`, ""},
	{" n: x\nm:\n  a: 1", `{"n":"x","m":{"a":1}}`, ""},
	{"Title\nn: x\n\"stray\nl:\n- a\nstray\nm: 1", `{"n":"x","l":["a"],"m":1}`, ""},
	{"a: 1\na: 2", `{"a":1,"a":2}`, ""},
	{"a: caf\xe9\nb: 1", `{"a":"caf\ufffd","b":1}`, "a"},

	// Part of a value is never dropped in silence.
	{"m:\n  a: 1\nstray\n  requires: x", `{"m":""}`, "m"},
	{"m:\n{requires: x}\nn: 1", `{"m":"","n":1}`, "m"},
	{"m:{requires:x}\nn: 1", `{"m":"{requires:x}","n":1}`, "m"},
	{"m:\n\trequires: x", `{"m":""}`, "m"},
	{"m:\n  a: 1\n  a: 2", `{"m":""}`, "m"},
}

func TestParseLoose(t *testing.T) {
	for _, c := range looseCases {
		root := ParseLoose(c.src)
		var broken []string
		for _, e := range root.Entries {
			if e.Err != nil {
				broken = append(broken, e.Key)
			}
		}
		if got := toJSON(t, root); got != c.want || strings.Join(broken, " ") != c.broken {
			t.Errorf("ParseLoose(%q) = %s with %q broken, want %s with %q", c.src, got, broken, c.want, c.broken)
		}
	}
}

func TestBrokenEntry(t *testing.T) {
	const broken = "metadata:\n  requires: 'open\n"
	const src = "name: a\n" + broken + "name: b\n"
	root := ParseLoose(src)
	if e := root.Entries[1]; e.Source != broken || e.Err == nil || e.Err.Offset != strings.Index(src, "'") {
		t.Errorf("entry = %+v", e)
	}
	if got := root.Get("name").Text; got != "b" {
		t.Errorf("name = %q, want the last one", got)
	}
}
