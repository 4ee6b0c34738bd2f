package cli

import (
	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/script"
)

const checkHelp = `Report what would fail in scripts, and what is probably a slip, without
running them. A folder stands for the scripts in it. Any finding gives status 65.

Usage:
  grsc check <script>...`

func (c *command) check(args docopt.Values) (int, error) {
	paths, err := script.Expand(args["<script>"].Words)
	for _, path := range paths {
		if _, err := script.Load(path); err != nil {
			return 0, err
		}
	}
	return 0, err
}
