package yamlfm

import (
	"errors"
	"strings"
	"testing"
)

var valueCases = []struct{ src, want string }{
	{"", `null`},
	{"# only a comment", `null`},
	{"---\na: 1\n...\n", `{"a":1}`},
	{"\uFEFFb: 1\r\na: |\r\n  x\r\n  y\r\n", `{"b":1,"a":"x\ny\n"}`},
	{"a: 1\rb: 2\r", `{"a":1,"b":2}`},
	{"a:\nb: ~\nc: True\nd: yes\ne: 2001-01-01", `{"a":null,"b":null,"c":true,"d":"yes","e":"2001-01-01"}`},
	{"[1.10, +1, -007, .5, 1., 1E+3, 0x1F, 0o17, 123456789012345678901234]", `[1.10,1,-7,0.5,1.0,1E+3,31,15,123456789012345678901234]`},
	{"[1.0.0, 1_000, 0x, -0x1, ., 1e, e1, +.nan]", `["1.0.0","1_000","0x","-0x1",".","1e","e1","+.nan"]`},
	{"a: http://x/#y <z> # comment", `{"a":"http://x/#y <z>"}`},
	{"a: one\n  two\n\n  - three", `{"a":"one two\n- three"}`},
	{`a: 'it''s \n'`, `{"a":"it's \\n"}`},
	{`a: "\t\x41\u00e9\ud83d\ude00\U0001F600\/"`, `{"a":"\tAé😀😀/"}`},
	{"a: \"x \n  y\\\n  z\"", `{"a":"x yz"}`},
	{"a: >-\n  x\n  y\n\n   z\n  w\n\n", `{"a":"x y\n\n z\nw"}`},
	{"a: |+\n  x\n\nb: |1\n  y\nc: |\n", `{"a":"x\n\n","b":" y\n","c":""}`},
	{"a:\n- b: 1\n  c: 2\n- - x\n-\nd:\t3", `{"a":[{"b":1,"c":2},["x"],null],"d":3}`},
	{"a: {\n  \"b\":[1, 2,], # why\n  c, d: ,\n }", `{"a":{"b":[1,2],"c":null,"d":null}}`},
	{"[a: b, c:d]", `[{"a":"b"},"c:d"]`},
}

func TestParse(t *testing.T) {
	for _, c := range valueCases {
		n, err := Parse(c.src)
		if err != nil {
			t.Errorf("Parse(%q): %v", c.src, err)
		} else if got := toJSON(t, n); got != c.want {
			t.Errorf("Parse(%q) = %s, want %s", c.src, got, c.want)
		}
	}
}

// In each source, § marks where the error is.
var errorCases = []struct{ src, msg string }{
	{"a:\n§\tb: 1", "tabs"},
	{"a: 1\n§\tb: 1", "tabs"},
	{"a: |\n§\tx", "tabs"},
	{"a: [\n§\tx]", "tabs"},
	{"a: \"x\n§\ty\"", "tabs"},
	{"\uFEFFa: do this§: then that", `unquoted ": "`},
	{"a: 1\n  b§: 2", "indentation"},
	{"a:\n    b: 1\n  §c: 2", "indentation"},
	{"a: §\"open\nb: \"x\"", "never closed"},
	{"a: §'open", "never closed"},
	{"a: §[1, 2\nb: 3", "never closed"},
	{"a: {\n  b: 1\n§}", "must be indented"},
	{"a: [\"x\" §y]", "expected ','"},
	{"a: [x] §[y]", "after the closing"},
	{"a: 1\n§b:2", "space after the colon"},
	{"a: 1\n§- b", "list item"},
	{"a: §- b", "list item"},
	{"a: 1\n§'a': 2", `duplicate key "a"`},
	{"{a: 1, §a: 2}", "duplicate key"},
	{`a: "C:§\Users"`, "invalid escape"},
	{`a: "§\ud83d"`, "invalid escape"},
	{"a: > §text", "next line"},
	{"a: §@me", "quote the value"},
	{"a: §\x00", "control character"},
	{"a: caf§\xe9", "UTF-8"},
	{"a: §&x 1", "anchors"},
	{"a: §*x", "aliases"},
	{"a: §!!str 1", "tags"},
	{"§? a\n: 1", "complex keys"},
	{"§[a]: 1", "complex keys"},
	{"a: {§{x}}", "complex keys"},
	{"§: 1", "empty keys"},
	{"§%YAML 1.2\n---", "directives"},
	{"a: 1\n§---\nb: 2", "multiple documents"},
	{strings.Repeat("[", maxDepth) + "§[", "200 levels"},
	{strings.Repeat("- ", maxDepth) + "§- x", "200 levels"},
}

func TestParseErrors(t *testing.T) {
	for _, c := range errorCases {
		before, after, _ := strings.Cut(c.src, "§")
		_, err := Parse(before + after)
		var e *Error
		if !errors.As(err, &e) || e.Offset != len(before) || !strings.Contains(e.Msg, c.msg) {
			t.Errorf("Parse(%q) = %#v, want %q at %d", c.src, err, c.msg, len(before))
		}
	}
}

func TestNode(t *testing.T) {
	const src = "v: 1.10\non: TRUE\nlist:\n  - 'true'\n  - .inf"
	root, err := Parse(src)
	if err != nil {
		t.Fatal(err)
	}
	if v := root.Get("v"); v.Kind != Float || v.Text != "1.10" || v.Offset != strings.Index(src, "1.10") {
		t.Errorf("v = %+v", v)
	}
	if got, want := root.Entries[2].Offset, strings.Index(src, "list"); got != want {
		t.Errorf("list is at %d, want %d", got, want)
	}
	list := root.Get("list")
	if !root.Get("on").IsTrue() || list.Items[0].IsTrue() || list.Get("x").Get("y").IsTrue() {
		t.Error("only the boolean should be true")
	}
	if got := list.Kind.String(); got != "a list" {
		t.Errorf("kind = %q", got)
	}
	var e *Error
	if _, err := root.MarshalJSON(); !errors.As(err, &e) || e.Offset != strings.Index(src, ".inf") {
		t.Errorf("MarshalJSON: %#v, want an error at .inf", err)
	}
}
