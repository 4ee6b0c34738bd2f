package settings

import (
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
)

// Params describes the options. One that takes the next word as its value is
// of the kind Single.
func Params() []docopt.Param {
	var params []docopt.Param
	for i := range table {
		if r := &table[i]; r.from&user != 0 {
			p := docopt.Param{Key: r.option(), Role: docopt.Option, Description: r.help}
			if r.arg != "" {
				p.Kind = docopt.Single
			}
			params = append(params, p)
		}
	}
	return params
}

// Help describes the options, one a line.
func Help() string {
	var b strings.Builder
	for _, r := range table {
		if r.from&user == 0 {
			continue
		}
		option, help := r.option(), r.help
		if r.arg != "" {
			option += "=<" + r.arg + ">"
		}
		if r.repeats {
			help += " (repeats)"
		}
		if r.fallback != "" {
			help += " [default: " + r.fallback + "]"
		}
		fmt.Fprintf(&b, "  %-22s%s\n", option, help)
	}
	return b.String()
}
