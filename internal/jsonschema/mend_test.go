package jsonschema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand"
	"strings"
	"testing"
)

// property returns a mended schema with one property.
func property(schema string) string { return `{"type":"object","properties":{"p":` + schema + `}}` }

const data = `{"z":1.0e0,"$schema":"s","type":"array","pattern":"x","n":12345678901234567890}`

var mendings = []struct{ name, in, want string }{
	{"nothing", ``, anyObject},
	{"null", `null`, anyObject},
	{"boolean", `true`, anyObject},
	{"broken", `{"title":"x"`, anyObject},
	{"too deep", strings.Repeat(`{"not":`, 199) + `{"type":"array"}` + strings.Repeat("}", 199), anyObject},
	{"wrong shapes", `{"$schema":"s", "type":"string", "properties":[], "required":null}`, anyObject},
	{"white space", property(`{ "enum" : [ "a b", 1 ] }`), property(`{"enum":["a b",1]}`)},
	{"object", property(`{"type":"object"}`), property(anyObject)},
	{"type list", property(`{"type":["array","null"]}`), property(`{"type":["array","null"],"items":{}}`)},
	{"nested", property(`{"anyOf":[{"items":{"type":"array","items":true}}]}`), property(`{"anyOf":[{"items":{"type":"array","items":{}}}]}`)},
	{"data", property(`{"default":` + data + `,"enum":[` + data + `],"const":` + data + `,"examples":[` + data + `]}`), ""},
	{"names", `{"properties":{"pattern":{},"$schema":{},"oneOf":{},"type":{}},"type":"object"}`, ""},
	{"property named default", property(`{"properties":{"default":{"$schema":"s"}}}`), property(`{"properties":{"default":{}}}`)},
	{"anchored", property(`{"pattern":"^a$"}`), ""},
	{"unanchored", property(`{"description":"Id.","pattern":"^\\d"}`), property(`{"description":"Id.\nMust contain a match of the regular expression: ^\\d"}`)},
	{"negated", property(`{"not":{"pattern":"a|b"}}`), property(`{"not":{"pattern":"^[\\s\\S]*(?:a|b)[\\s\\S]*$"}}`)},
	{"allOf",
		`{"allOf":[{"properties":{"b":{"title":"B"}},"required":["b"]},{"properties":{"a":true},"required":["a","b"]}]}`,
		`{"type":"object","properties":{"b":{"title":"B"},"a":{}},"required":["b","a"]}`},
	{"oneOf",
		`{"oneOf":[{"properties":{"k":{"const":1},"a":{"title":"A"}},"required":["k","a"]},{"type":"null"},{"properties":{"k":{"const":2},"a":{"title":"A"}},"required":["k"]}]}`,
		`{"type":"object","properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{"title":"A"}},"required":["k"]}`},
	{"ref",
		`{"$ref":"#/$defs/a~1b%20c","$defs":{"a/b c":{"description":"D","properties":{"x":{"title":"X"}},"$ref":"#/$defs/a~1b c"}}}`,
		`{"$defs":{"a/b c":{"description":"D","properties":{"x":{"title":"X"}},"$ref":"#/$defs/a~1b c"}},"type":"object","properties":{"x":{"title":"X"}},"description":"D"}`},
	{"ref elsewhere", `{"$ref":"other.json"}`, anyObject},
	{"ref into an alternative",
		`{"anyOf":[{"properties":{"a":{},"b":{"$ref":"#/anyOf/0/properties/a"}}}]}`,
		`{"type":"object","properties":{"a":{},"b":{"$ref":"#/$defs/root-anyOf/anyOf/0/properties/a"}},"$defs":{"root-anyOf":{"anyOf":[{"properties":{"a":{},"b":{"$ref":"#/$defs/root-anyOf/anyOf/0/properties/a"}}}]}}}`},
}

func TestMend(t *testing.T) {
	for _, test := range mendings {
		if test.want == "" {
			test.want = test.in
		}
		if got := Mend([]byte(test.in)); string(got) != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

// checkMend tests what holds for any input.
func checkMend(t *testing.T, in string) {
	got := Mend([]byte(in))
	var root map[string]json.RawMessage
	if err := json.Unmarshal(got, &root); err != nil || string(root["type"]) != `"object"` || !bytes.HasPrefix(root["properties"], []byte("{")) {
		t.Fatalf("%s\ngave no object schema: %s", in, got)
	}
	for _, keyword := range []string{"$schema", "$ref", "allOf", "anyOf", "oneOf"} {
		if root[keyword] != nil {
			t.Fatalf("%s\nkept %s: %s", in, keyword, got)
		}
	}
	if again := Mend(got); !bytes.Equal(again, got) {
		t.Fatalf("%s\n once %s\ntwice %s", in, got, again)
	}
}

func randomSchema(r *rand.Rand, depth int) string {
	members := []string{
		`"type":"object"`, `"type":["array"]`, `"pattern":"a"`, `"$schema":"s"`, `"required":["a"]`, `"description":"d"`,
		`"$ref":"#/$defs/a"`, `"$ref":"#/oneOf/0"`, `"$ref":"#/properties"`, `"$ref":"#/properties/a"`, `"$ref":"#"`,
		`"properties":{"a":@,"properties":@}`, `"$defs":{"a":@}`, `"oneOf":[@,@]`, `"allOf":[@]`, `"items":@`, `"not":@`,
	}
	picked := make([]string, r.Intn(depth+1))
	for i := range picked {
		picked[i] = members[r.Intn(len(members))]
		for strings.Contains(picked[i], "@") {
			picked[i] = strings.Replace(picked[i], "@", randomSchema(r, depth-1), 1)
		}
	}
	return "{" + strings.Join(picked, ", ") + "}"
}

func TestMendRandomSchemas(t *testing.T) {
	r := rand.New(rand.NewSource(1))
	for range 3000 {
		checkMend(t, randomSchema(r, 6))
	}
}

func FuzzMend(f *testing.F) {
	for _, test := range mendings {
		f.Add(test.in)
	}
	f.Fuzz(checkMend)
}

func BenchmarkMend(b *testing.B) {
	const field = `{"type":"string","description":"The path of the file, from the root of the project."}`
	for _, shape := range []struct{ name, member, frame string }{
		{"plain", `"p%d":` + field, `{"type":"object","properties":{%s}}`},
		{"folded", `{"$ref":"#/oneOf/0","required":["p"],"properties":{"p":{"const":%d}}}`, `{"oneOf":[%s]}`},
	} {
		for _, size := range []int{6, 6000, 60000} {
			members := make([]string, size)
			for i := range members {
				members[i] = fmt.Sprintf(shape.member, i)
			}
			schema := fmt.Appendf(nil, shape.frame, strings.Join(members, ","))
			b.Run(fmt.Sprint(shape.name, size), func(b *testing.B) {
				b.SetBytes(int64(len(schema)))
				for b.Loop() {
					Mend(schema)
				}
			})
		}
	}
}
