// Floor is the least that a Go program can do to ask a model something: one
// POST with net/http, and the response copied to standard output.
//
// Usage: floor <url> <body>
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: floor <url> <body>")
	}
	resp, err := http.Post(os.Args[1], "application/json", strings.NewReader(os.Args[2]))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := io.Copy(os.Stdout, resp.Body); err != nil {
		log.Fatal(err)
	}
}
