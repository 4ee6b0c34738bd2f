// Servers starts copies of a legacy MCP server at once, waits for their tool
// lists, and prints how many of them have a tool. It is the least that any
// client must wait before it can call one.
//
// Usage: servers <count> <tool> <command> [<arg>...]
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const requests = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"servers","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
`

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: servers <count> <tool> <command> [<arg>...]")
	}
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var wg sync.WaitGroup
	var ready atomic.Int32
	for range count {
		wg.Go(func() {
			if err := await(exec.Command(os.Args[3], os.Args[4:]...), os.Args[2]); err != nil {
				log.Print(err)
				return
			}
			ready.Add(1)
		})
	}
	wg.Wait()
	fmt.Println(ready.Load())
}

// await runs server until it lists tool.
func await(server *exec.Cmd, tool string) error {
	stdin, err := server.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer server.Wait()
	defer server.Process.Kill()
	_, err = io.WriteString(stdin, requests)
	for line, r := "", bufio.NewReader(stdout); err == nil && !strings.Contains(line, strconv.Quote(tool)); {
		line, err = r.ReadString('\n')
	}
	return err
}
