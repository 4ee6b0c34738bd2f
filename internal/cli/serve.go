package cli

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/mcptools"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/mcp"
	"github.com/aldrinleal/garrascript/script"
)

const tokenVar = "GRSC_SERVE_TOKEN"

const serveHelp = `Offer scripts as MCP tools, on stdin and stdout or over HTTP. A folder stands
for the scripts and skills in it.

Usage:
  grsc serve [options] <script>...

It takes grsc's options, which grsc --help lists. With --http=<addr> it serves
the path /mcp to clients that have the bearer token in ` + tokenVar + `.`

func (c *command) serve(ctx context.Context, options settings.Options, args []string) error {
	paths, err := options.Extend(args)
	if asksForText(err) {
		return c.answerUsage(err, serveHelp, "grsc "+version(), "")
	} else if err != nil {
		return err
	} else if len(paths) == 0 {
		return status.Usage.Errorf("serve needs a script").WithHint("grsc serve --help says more")
	}
	set, err := settings.OfUser(options, c.Env.Get)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(c.Env.Get(tokenVar))
	switch {
	case set.DryRun || set.Each != settings.NoBatch || set.Args != "" || set.Record != "" || set.Replay != "":
		return status.Usage.Errorf("--dry-run, --each, --args, --record and --replay do not go with serve")
	case set.HTTP != "" && token == "":
		return status.Missing.Errorf("%s is not set", tokenVar).WithHint("set it to a long random text, which clients send as their bearer token")
	}
	c.setLevel(set)
	c.guard(token)
	// The working directory's file usually lists this very server.
	set.NoMCP = set.NoMCP || set.MCPConfig == ""

	s := c.newSession(options, set)
	programs, err := s.loadServed(paths)
	if err != nil {
		return err
	}
	defer s.start()()
	offered, err := s.certainTools(ctx)
	if err != nil {
		return err
	}
	service := &mcp.Service{Name: "grsc", Version: version()}
	for _, p := range programs {
		service.Tools = append(service.Tools, p.served(mcptools.Patterns(p.settings.Tools).Filter(offered)))
	}
	if set.HTTP != "" {
		return c.serveHTTP(ctx, set.HTTP, service.Handler(token))
	}
	if err := service.ServeStdio(ctx, c.Stdin, c.Stdout); err != nil {
		return status.BadOutput.Errorf("the connection to the client is lost: %w", err)
	}
	return nil
}

func (s *session) loadServed(paths []string) ([]*program, error) {
	paths, err := script.Expand(paths)
	if err != nil {
		return nil, err
	}
	var programs []*program
	for _, path := range paths {
		sc, err := script.Load(path)
		if err != nil {
			return nil, err
		}
		set, err := settings.Resolve(s.options, s.Env.Get, sc)
		if err != nil {
			return nil, err
		}
		p, err := s.newProgram(sc, set)
		if err != nil {
			return nil, err
		}
		programs = append(programs, p)
	}
	return programs, cmp.Or(checkNames(programs, ""), s.makeReady())
}

// serveHTTP listens on addr, whose host is loopback unless it names another.
func (c *command) serveHTTP(ctx context.Context, addr string, handler http.Handler) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		port = addr
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return status.Usage.Errorf("--http must be a port or host:port, not %q", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return status.Unavailable.Errorf("%w", err)
	}
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	c.console.Warn("serving http://" + listener.Addr().String() + "/mcp")
	return status.Unavailable.Errorf("%w", server.Serve(listener))
}
