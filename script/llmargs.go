package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
)

// llmProperties returns a template's names, each spelled as it is written.
func (s *Script) llmProperties() []*property {
	var all []*property
	for _, name := range s.llmNames {
		all = append(all, &property{docopt.Param{Key: name, Kind: docopt.Single, Required: true}, name})
	}
	return all
}

// matchLLM reads a template's command line, which docopt cannot describe: no
// option there starts with an underscore. A request for help overrides a mistake.
func (s *Script) matchLLM(argv []string) (Args, error) {
	known := make(map[string]bool)
	for _, name := range s.llmNames {
		known["--"+name] = true
	}
	var members []member
	var version, mistake error
	for i := 0; i < len(argv); i++ {
		word := argv[i]
		option, value, attached := strings.Cut(word, "=")
		switch {
		case word == "--":
			if i+1 < len(argv) {
				mistake = cmp.Or(mistake, unexpectedWord(argv[i+1]))
			}
			i = len(argv)
		case word == "--help" || word == "-h":
			return Args{}, docopt.ErrHelp
		case word == "--version" && !known[word]:
			version = docopt.ErrVersion
		case !known[option]:
			mistake = cmp.Or(mistake, unexpectedWord(word))
		case !attached && i+1 == len(argv):
			mistake = cmp.Or(mistake, argErrorf("%s needs a value", option))
		default:
			if !attached {
				i++
				value = argv[i]
			}
			members = append(members, member{key: option[len("--"):], value: value})
		}
	}
	if err := cmp.Or(version, mistake); err != nil {
		return Args{}, err
	}
	return s.bindLLM(members, "--%s")
}

func unexpectedWord(word string) error {
	return argErrorf("unexpected %.60q; a template takes only --name=value, for each of its names", word)
}

// bindLLM takes a template's values from members, and passes over the rest.
// Errors show a name in the format spelling.
func (s *Script) bindLLM(members []member, spelling string) (Args, error) {
	byKey := make(map[string][]member)
	for _, m := range members {
		byKey[m.key] = append(byKey[m.key], m)
	}
	values := docopt.Values{}
	for _, name := range s.llmNames {
		switch given := byKey[name]; {
		case len(given) == 0:
			return Args{}, argErrorf(spelling+" is missing", name)
		case len(given) > 1:
			return Args{}, argErrorf(spelling+" is given twice", name)
		case given[0].value == nil:
			return Args{}, argErrorf(spelling+" is null; it needs a value", name)
		default:
			values[name] = docopt.Value{Kind: docopt.Single, Words: []string{given[0].text()}}
		}
	}
	return Args{values: values}, nil
}

// text returns a string as it is, and any other value as compact JSON.
func (m member) text() string {
	if text, ok := m.value.(string); ok {
		return text
	}
	var b bytes.Buffer
	json.Compact(&b, m.raw) // the text is known to be valid
	return b.String()
}
