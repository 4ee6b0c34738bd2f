// Fakemcp is an MCP server on stdio, for tests. Its wire types are its own,
// so that a mistake in the client's cannot cancel itself out.
//
// Usage:
//
//	fakemcp [options] [<tool>...]
//
// A tool that tools.go does not know echoes its name and arguments.
//
// Two files in the working directory let a test steer and watch a server
// without changing its entry in .mcp.json. The words of fakemcp.args, if it
// exists, replace the command line. Each process adds "start PID" to
// fakemcp.log, and each call adds "call NAME".
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// lifetime ends a process that a failed test left behind.
const lifetime = 2 * time.Minute

type options struct {
	ttl, noise                         int
	say, wait, instructions            string
	banner, fail, saves                bool
	stubborn, launcher, daemon, asleep bool
	tools                              []string
}

func parseOptions(args []string) (o options) {
	f := flag.NewFlagSet("fakemcp", flag.ExitOnError)
	f.IntVar(&o.ttl, "ttl", -1, "speak only the modern protocol, with this ttlMs")
	f.IntVar(&o.noise, "noise", 0, "write this many MiB to stderr first")
	f.StringVar(&o.say, "say", "", "write this line to stderr first")
	f.StringVar(&o.wait, "wait", "", "start once this file exists")
	f.StringVar(&o.instructions, "instructions", "", "give these instructions")
	f.BoolVar(&o.saves, "saves", false, "take half a second after the end of stdin, and then log \"saved\"")
	f.BoolVar(&o.banner, "banner", false, "write a line that is not JSON to stdout first")
	f.BoolVar(&o.fail, "fail", false, "exit with 3 instead of serving")
	f.BoolVar(&o.stubborn, "stubborn", false, "outlast SIGTERM and the end of stdin")
	f.BoolVar(&o.launcher, "launcher", false, "leave the serving to a stubborn child")
	f.BoolVar(&o.daemon, "daemon", false, "start a stubborn child in a session of its own")
	f.BoolVar(&o.asleep, "asleep", false, "do nothing, as that child does")
	f.Parse(args)
	o.tools = f.Args()
	return o
}

func main() {
	log.SetFlags(0)
	time.AfterFunc(lifetime, func() { log.Fatal("left behind") })
	args := os.Args[1:]
	if words, err := os.ReadFile("fakemcp.args"); err == nil {
		args = strings.Fields(string(words))
	}
	o := parseOptions(args)
	if o.stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	}
	record("start", os.Getpid())
	if err := run(o); err != nil {
		log.Fatal(err)
	}
	if o.saves {
		time.Sleep(500 * time.Millisecond)
		record("saved", os.Getpid())
	}
	if o.stubborn {
		time.Sleep(lifetime)
	}
}

func run(o options) error {
	line := strings.Repeat("noise ", 170) + "...\n"
	os.Stderr.WriteString(strings.Repeat(line, o.noise<<10))
	if o.say != "" {
		log.Print(o.say)
	}
	if o.banner {
		fmt.Println("Welcome to the fake server!")
	}
	for o.wait != "" && !exists(o.wait) {
		time.Sleep(5 * time.Millisecond)
	}
	switch {
	case o.fail:
		os.Exit(3)
	case o.asleep:
		return os.Stdout.Close()
	case o.launcher:
		child := stubbornChild(o.tools...)
		child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
		return child.Run()
	case o.daemon:
		if err := startDaemon(); err != nil {
			return err
		}
	}
	return newServer(o, os.Stdout).serve(os.Stdin)
}

func stubbornChild(args ...string) *exec.Cmd {
	return exec.Command(os.Args[0], append([]string{"-stubborn"}, args...)...)
}

// startDaemon returns once the child is in the log. The child holds stderr open.
func startDaemon() error {
	child := stubbornChild("-asleep")
	child.Stderr, child.SysProcAttr = os.Stderr, ownSession()
	ready, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	ready.Read(make([]byte, 1))
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func record(event string, subject any) {
	f, err := os.OpenFile("fakemcp.log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	fmt.Fprintln(f, event, subject)
}
