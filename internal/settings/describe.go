package settings

import "github.com/aldrinleal/garrascript/docopt"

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
