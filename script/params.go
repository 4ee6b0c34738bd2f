package script

import "github.com/aldrinleal/garrascript/docopt"

// Params returns the script's arguments, options and commands, each as it is
// spelled on a command line.
func (s *Script) Params() []docopt.Param {
	if !s.isLLM {
		return s.usage.Params()
	}
	var params []docopt.Param
	for _, name := range s.llmNames {
		params = append(params, docopt.Param{Key: "--" + name, Role: docopt.Option, Kind: docopt.Single, Required: true})
	}
	return params
}
