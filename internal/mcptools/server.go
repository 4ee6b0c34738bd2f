package mcptools

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/mcp"
)

// headStart delays the start of a server that nobody waits for, so that the first
// request has the processor to itself. A run that is over by then never starts it.
const headStart = 20 * time.Millisecond

// A server is one MCP server in the course of its start.
type server struct {
	mcp.ServerConfig
	box    *Box
	memory memory

	wanted  chan struct{} // closed when somebody waits for the server
	want    func()
	leftOut sync.Once

	client promise[*mcp.Client]
	live   promise[[]mcp.Tool]
}

func newServer(b *Box, entry mcp.ServerConfig) *server {
	s := &server{ServerConfig: entry, box: b, wanted: make(chan struct{})}
	s.want = sync.OnceFunc(func() { close(s.wanted) })
	s.client.done, s.live.done = make(chan struct{}), make(chan struct{})
	s.memory = recall(b.cache, entry, b.Environ)
	return s
}

// serve owns the server's connection until ctx ends.
func (s *server) serve(ctx context.Context) {
	client, err := s.connect(ctx)
	s.client.resolve(client, err)
	if err != nil {
		s.live.resolve(nil, err)
		return
	}
	defer client.Close()

	listed := time.Now()
	list, err := client.Tools(ctx)
	if err != nil {
		s.live.resolve(nil, err)
	} else {
		s.live.resolve(list.Tools, nil)
		s.memory.save(list, client.Era(), listed, s.box.Redact)
	}
	<-ctx.Done()
}

func (s *server) connect(ctx context.Context) (*mcp.Client, error) {
	if s.memory.fresh() {
		select {
		case <-time.After(headStart):
		case <-s.wanted:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	log, start := s.box.Log, time.Now()
	client, err := mcp.Connect(ctx, s.ServerConfig, mcp.Options{
		Environ: s.box.Environ,
		HTTP:    s.box.HTTP,
		Era:     s.memory.Era,
		Stderr:  func(line string) { log.Detail(s.Name + ": " + line) },
		Warn:    func(msg string) { s.box.Warn("MCP server " + s.Name + ": " + msg) },

		Authorize: s.box.Authorizers[s.Name],
	})
	if err == nil {
		log.Detail(fmt.Sprintf("MCP server %s: ready in %v", s.Name, time.Since(start).Round(time.Millisecond)))
	}
	return client, err
}

// A list is a server's tools. A stale one is remembered, and yet to be confirmed.
type list struct {
	tools      []mcp.Tool
	stale      bool
	wantsLogin bool // the server is left out for that
}

func (s *server) list(ctx context.Context, allowStale bool) (list, error) {
	switch {
	case s.live.resolved():
	case s.memory.fresh():
		return list{tools: s.memory.Tools}, nil
	case s.memory.found && allowStale:
		return list{tools: s.memory.Tools, stale: true}, nil
	}
	s.want()
	tools, err := s.live.await(ctx)
	if err != nil && s.memory.fresh() {
		return list{tools: s.memory.Tools}, nil // the failure counts once a tool is called
	}
	return list{tools: tools}, err
}

// A promise is a value that one goroutine makes and many wait for.
type promise[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (p *promise[T]) resolve(value T, err error) {
	p.value, p.err = value, err
	close(p.done)
}

func (p *promise[T]) resolved() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *promise[T]) await(ctx context.Context) (value T, err error) {
	select {
	case <-p.done:
		return p.value, p.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
