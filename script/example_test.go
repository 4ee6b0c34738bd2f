package script_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/aldrinleal/garrascript/script"
)

func Example() {
	s, err := script.Parse("greet.grsc", `"""
Usage: greet <name>...
"""
---
Be brief.
---
Greet {{name}}.
`)
	if err != nil {
		log.Fatal(err)
	}
	args, err := s.ParseArgs([]string{"the", "world"})
	if err != nil {
		log.Fatal(err)
	}
	prompt, err := s.Render(args, script.Input{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(prompt.System, ""))
	fmt.Println(strings.Join(prompt.User, ""))
	// Output:
	// Be brief.
	// Greet the world.
}
