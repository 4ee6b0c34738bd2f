package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// The benchmark starts itself again in a network namespace, where the mock and the
// programs have loopback and nothing else. These variables are for that process.
const (
	orderVariable = "GRSC_BENCH_ORDER"         // an [order], as JSON
	outerVariable = "GRSC_BENCH_OUTER_NETWORK" // the namespace that it has left
)

// An order is all that the inner process needs to run a race.
type order struct {
	Race       evalRace
	Dir, Peers string
	Runs       int
}

// A figure is a [result] on its way out of the inner process.
type figure struct {
	Name string
	Time time.Duration
	Peak int64
}

// isolated returns a command that runs a program in a new network namespace.
func isolated(ctx context.Context, program string) *exec.Cmd {
	const start = `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$0"`
	cmd := exec.CommandContext(ctx, "unshare", "--map-root-user", "--net", "sh", "-c", start, program)
	cmd.Env = append(os.Environ(), outerVariable+"="+network())
	return cmd
}

// network identifies this process's network namespace. It is empty without Linux.
func network() string {
	id, _ := os.Readlink("/proc/self/ns/net")
	return id
}

// isIsolated reports whether this process is in a namespace that [isolated] has
// made, with no interface up but loopback.
func isIsolated() bool {
	outer := os.Getenv(outerVariable)
	if outer == "" || network() == "" || network() == outer {
		return false
	}
	interfaces, err := net.Interfaces()
	leadsOut := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }
	return err == nil && !slices.ContainsFunc(interfaces, leadsOut)
}

// runIsolated has an inner process run r.
func (r evalRace) runIsolated(ctx context.Context, ws *workspace) (results, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(order{r, ws.dir, ws.peers, ws.runs}) // cannot fail for these types
	var stderr strings.Builder
	cmd := isolated(ctx, self)
	cmd.Env, cmd.Stderr = append(cmd.Env, orderVariable+"="+string(text)), &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it ends its programs
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	}
	var figures []figure
	if err := json.Unmarshal(out, &figures); err != nil {
		return nil, err
	}
	var res results
	for _, f := range figures {
		res = append(res, result{name: f.Name, time: f.Time, peak: f.Peak})
	}
	return res, nil
}

// obey is the inner process. It runs the race of an order, and prints its figures.
func obey(ctx context.Context, text string, out io.Writer) error {
	var o order
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return err
	}
	res, err := o.Race.run(ctx, &workspace{options: options{peers: o.Peers, runs: o.Runs}, dir: o.Dir})
	if err != nil {
		return err
	}
	var figures []figure
	for _, r := range res {
		figures = append(figures, figure{r.name, r.time, r.peak})
	}
	return json.NewEncoder(out).Encode(figures)
}
