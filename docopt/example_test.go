package docopt_test

import (
	"fmt"
	"log"

	"github.com/aldrinleal/garrascript/docopt"
)

func Example() {
	usage, err := docopt.Parse(`
Usage: poem [--tone=<tone>] <topic>...

Options:
  --tone=<tone>  How it should feel [default: playful].`)
	if err != nil {
		log.Fatal(err)
	}
	values, err := usage.Match([]string{"the", "sea"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values["--tone"], "/", values["<topic>"])

	_, err = usage.Match([]string{"--tnoe=sad", "rain"})
	fmt.Println(err)
	// Output:
	// playful / the sea
	// unknown option --tnoe; did you mean --tone?
}
