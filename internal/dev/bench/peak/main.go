//go:build unix

// Peak runs a command and writes its peak resident size, in bytes, to a file.
//
// Linux starts a child's high-water mark at its parent's, so the benchmark,
// which holds large payloads, cannot measure its own children. Peak is small
// enough, at about 2 MiB, to stay below whatever it runs.
//
// Usage: peak <file> <command> [<arg>...]
package main

import (
	"log"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: peak <file> <command> [<arg>...]")
	}
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	size := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		size *= 1024
	}
	if err := os.WriteFile(os.Args[1], strconv.AppendInt(nil, size, 10), 0o600); err != nil {
		log.Fatal(err)
	}
}
