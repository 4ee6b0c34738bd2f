package yamlfm

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

func randomText(r *rand.Rand) string {
	pieces := []string{"a", "é", "😀", " ", "\t", "\n", ": ", " #", "- ", "'", `"`, `\`, "[", "}", ",", "---", "1"}
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func randomNode(r *rand.Rand, depth int) *Node {
	n := &Node{Kind: Kind(r.IntN(int(String) + 1))}
	if depth > 0 && r.IntN(4) > 0 {
		n.Kind = String + Kind(r.IntN(3))
	}
	switch n.Kind {
	case Null:
		n.Text = "~"
	case Bool:
		n.Text = strconv.FormatBool(r.IntN(2) == 0)
	case Int:
		n.Text = strconv.Itoa(r.IntN(200) - 100)
	case Float:
		n.Text = fmt.Sprintf("%.2f", r.NormFloat64())
	case String:
		n.Text = randomText(r)
	case Sequence:
		for range r.IntN(4) {
			n.Items = append(n.Items, randomNode(r, depth-1))
		}
	case Mapping:
		for i := range r.IntN(4) {
			n.Entries = append(n.Entries, Entry{Key: randomText(r) + strconv.Itoa(i), Value: randomNode(r, depth-1)})
		}
	}
	return n
}

// spell writes n, in a random style, to follow a key or dash indented by margin.
func spell(t *testing.T, r *rand.Rand, n *Node, margin string) string {
	inner := margin + strings.Repeat(" ", 1+r.IntN(3))
	switch {
	case r.IntN(4) == 0 || n.isCollection() && len(n.Items)+len(n.Entries) == 0:
		return " " + toJSON(t, n) + " # comment\n"
	case n.Kind == String && !strings.Contains(n.Text, "\n"):
		return " '" + strings.ReplaceAll(n.Text, "'", "''") + "'\n"
	case n.Kind == String && strings.HasSuffix(n.Text, "\n"):
		lines := strings.ReplaceAll(n.Text[:len(n.Text)-1], "\n", "\n"+inner)
		return fmt.Sprintf(" |+%d\n%s%s\n", len(inner)-len(margin), inner, lines)
	case n.Kind == String:
		return " " + strconv.Quote(n.Text) + "\n"
	}
	text := " " + n.Text + "\n"
	for _, item := range n.Items {
		text += inner + "-" + spell(t, r, item, inner)
	}
	for _, e := range n.Entries {
		text += inner + strconv.Quote(e.Key) + ":" + spell(t, r, e.Value, inner)
	}
	return text
}

// checkOffsets checks that n and all within it point at their own first character.
func checkOffsets(t *testing.T, src string, n *Node) {
	if rest := src[n.Offset:]; n.Text != "" && rest[0] != n.Text[0] && strings.IndexByte(`"'|>`, rest[0]) < 0 {
		t.Fatalf("%q is not at %d in %q", n.Text, n.Offset, src)
	}
	for _, item := range n.Items {
		checkOffsets(t, src, item)
	}
	for _, e := range n.Entries {
		checkOffsets(t, src, &Node{Offset: e.Offset, Text: e.Key})
		checkOffsets(t, src, e.Value)
	}
}

func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		n := randomNode(r, 4)
		src, want := "root:"+spell(t, r, n, ""), toJSON(t, n)
		if i%2 == 0 {
			src = strings.ReplaceAll(src, "\n", "\r\n")
		}
		root, err := Parse(src)
		if err != nil {
			t.Fatalf("Parse(%q): %v", src, err)
		}
		checkOffsets(t, src, root)
		if got := toJSON(t, root.Get("root")); got != want {
			t.Fatalf("Parse(%q) = %s, want %s", src, got, want)
		}
		if got := toJSON(t, ParseLoose("broken: \"a\n"+src).Get("root")); got != want {
			t.Fatalf("after a broken entry, %q = %s, want %s", src, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range valueCases {
		f.Add(c.src)
	}
	for _, c := range errorCases {
		f.Add(strings.Replace(c.src, "§", "", 1))
	}
	for _, c := range looseCases {
		f.Add(c.src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		loose := ParseLoose(src)
		for _, e := range loose.Entries {
			if e.Err != nil && (e.Err.Offset < e.Offset || e.Err.Offset > e.Offset+len(e.Source)) {
				t.Fatalf("%#v lies outside %+v", e.Err, e)
			}
		}
		n, err := Parse(src)
		if err != nil {
			if e := new(Error); !errors.As(err, &e) || e.Offset < 0 || e.Offset > len(src) {
				t.Fatalf("bad error %#v", err)
			}
			return
		}
		checkOffsets(t, src, n)
		if n.Kind == Mapping && !reflect.DeepEqual(n, loose) {
			t.Fatal("ParseLoose differs from Parse on a valid mapping")
		}
		data, err := n.MarshalJSON()
		if err != nil {
			return
		}
		again, err := Parse(string(data))
		if err != nil || !json.Valid(data) || toJSON(t, again) != string(data) {
			t.Fatalf("%s does not read back: %v", data, err)
		}
	})
}

// BenchmarkParseLoose has each shape at two sizes: the rates should be alike.
func BenchmarkParseLoose(b *testing.B) {
	deep := strings.Repeat("[", maxDepth-2) + strings.Repeat("]", maxDepth-2)
	for _, shape := range []struct{ name, start, unit, end string }{
		{"keys", "", "key§: value\n", ""},
		{"flow", "a: [", "{a: [1, b]},", "]"},
		{"deep", "a: [", deep + ",", "]"},
		{"plain", "a:", " some words\n\n", ""},
		{"folded", "a: >\n", " some words\n", ""},
		{"blank", "a: b", "  \n", ""},
		{"unclosed quotes", "", "a: \"open\n", ""},
		{"unclosed braces", "", "a: {\n\"b\": {\n", ""},
		{"stray", "a: []\n", "\"x: y\n", ""},
	} {
		for _, size := range []int{1 << 20, 8 << 20} {
			b.Run(fmt.Sprintf("%s/%dMiB", shape.name, size>>20), func(b *testing.B) {
				var src strings.Builder
				src.WriteString(shape.start)
				for src.Len() < size {
					src.WriteString(strings.ReplaceAll(shape.unit, "§", strconv.Itoa(src.Len())))
				}
				src.WriteString(shape.end)
				b.SetBytes(int64(src.Len()))
				b.ReportAllocs()
				for b.Loop() {
					ParseLoose(src.String())
				}
			})
		}
	}
}
