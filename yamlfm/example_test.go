package yamlfm_test

import (
	"fmt"
	"log"

	"github.com/aldrinleal/garrascript/yamlfm"
)

func ExampleParse() {
	root, err := yamlfm.Parse("version: 1.10\nrequires: {bins: [git, jq]}\n")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(root.Get("version").Text)
	fmt.Println(root.Get("requires").Get("bins").Kind)
	// Output:
	// 1.10
	// a list
}

func ExampleParseLoose() {
	root := yamlfm.ParseLoose("name: tidy\ndescription: Do this: then that\n")
	for _, entry := range root.Entries {
		fmt.Printf("%s = %q, broken: %t\n", entry.Key, entry.Value.Text, entry.Err != nil)
	}
	// Output:
	// name = "tidy", broken: false
	// description = "Do this: then that", broken: true
}
