package settings

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// Settings are a run's settings, resolved.
type Settings struct {
	Models      []string // nil for the provider's default
	Provider    provider.Provider
	Temperature *float64
	MaxTokens   int
	Reasoning   chat.Reasoning
	Extra       json.RawMessage
	Timeout     time.Duration // 0 for none
	MaxTurns    int
	MaxCost     *float64
	Schema      *run.Schema
	Predicate   bool
	Use         []string
	Tools       []string // glob patterns; nil for all

	EnvFiles       []string
	NoTools        bool
	NoMCP          bool
	MCPConfig      string
	Allow          []string
	HTTP           string
	Trust          bool
	Stream         *bool // nil to stream on a terminal only
	JSON           bool
	Args           string
	DryRun         bool
	Record, Replay string
	Each           Each
	Jobs           int
	Out            string
	Quiet          bool
	Verbose        bool
}

// Each says what a line of stdin is to a batch.
type Each int

// The kinds of batch.
const (
	NoBatch  Each = iota
	EachLine      // stdin, or one more argument
	EachJSON      // the arguments, as for --args
)

var table = [...]row{
	{name: "model", arg: "names", from: user | author, inCase: binding, help: "the model to ask, or several to try in order",
		setList: func(s *Settings, v []string) error { return setNames(&s.Models, v) }},
	{name: "provider", arg: "name", from: user | author, inCase: binding, help: "who serves the model", fallback: provider.Default,
		set: func(s *Settings, v string) (err error) { s.Provider, err = provider.Named(v); return err }},
	{name: "temperature", arg: "n", from: user | author, inCase: binding, help: "how much the answers vary",
		set: func(s *Settings, v string) error { return setNumber(&s.Temperature, v) }},
	{name: "max-tokens", arg: "n", from: user | author, inCase: binding, help: "the most tokens in one reply",
		set: func(s *Settings, v string) error { return setCount(&s.MaxTokens, v) }},
	{name: "reasoning", arg: "effort", from: user | author, inCase: binding, help: "none, low, high and so on, or a number of tokens",
		set: func(s *Settings, v string) error { return setReasoning(&s.Reasoning, v) }},
	{name: "extra", from: author, setNode: setExtra},
	{name: "timeout", arg: "time", from: user | author, help: "for the whole run: 90, 90s, 5m; 0 for none", fallback: "30m",
		set: func(s *Settings, v string) error { return setDuration(&s.Timeout, v) }},
	{name: "max-turns", arg: "n", from: user | author, inCase: kept, help: "the most model turns in a run", fallback: "30",
		set: func(s *Settings, v string) error { return setCount(&s.MaxTurns, v) }},
	{name: "max-cost", arg: "dollars", from: user | author, inCase: kept, help: "start no request once this is spent",
		set: func(s *Settings, v string) error { return setNumber(&s.MaxCost, strings.TrimPrefix(v, "$")) }},
	{name: "schema", from: author, setNode: setSchema},
	{name: "predicate", from: author,
		set: func(s *Settings, v string) error { return setBool(&s.Predicate, v) }},
	{name: "tools", arg: "patterns", from: user | author, inCase: kept, help: "the MCP tools to offer, such as fs__read*; [] for none",
		setList: func(s *Settings, v []string) error { return setPatterns(&s.Tools, v) }},
	{name: "use", from: author,
		setList: func(s *Settings, v []string) error { s.Use = v; return nil }},
	{name: "version", from: author,
		set: func(*Settings, string) error { return nil }}, // package script reads it

	{name: "env-file", arg: "file", from: user, repeats: true, help: "load KEY=VALUE lines",
		set: func(s *Settings, v string) error { return addText(&s.EnvFiles, v) }},
	{name: "no-tools", from: user, inCase: kept, help: "offer the model no tools",
		set: func(s *Settings, v string) error { return setBool(&s.NoTools, v) }},
	{name: "no-mcp", from: user, inCase: kept, help: "start no MCP server",
		set: func(s *Settings, v string) error { return setBool(&s.NoMCP, v) }},
	{name: "mcp-config", arg: "file", from: user, help: "take MCP servers from this file, not .mcp.json",
		set: func(s *Settings, v string) error { return setText(&s.MCPConfig, v) }},
	{name: "trust", from: user, help: "trust the working directory's configuration for this run",
		set: func(s *Settings, v string) error { return setBool(&s.Trust, v) }},
	{name: "allow", arg: "command", from: user, inCase: kept, repeats: true, help: "let the model run commands that start so; sh for all",
		set: func(s *Settings, v string) error { return addText(&s.Allow, v) }},
	{name: "stream", from: user, inCase: kept, help: "print text as it arrives, as on a terminal",
		set: func(s *Settings, v string) error { s.Stream = new(bool); return setBool(s.Stream, v) }},
	{name: "json", from: user, inCase: kept, help: "print one line of JSON that describes the run",
		set: func(s *Settings, v string) error { return setBool(&s.JSON, v) }},
	{name: "args", arg: "json", from: user, inCase: kept, help: "the script's arguments, as a JSON object",
		set: func(s *Settings, v string) error { return setText(&s.Args, v) }},
	{name: "dry-run", from: user, help: "print the first request and send nothing",
		set: func(s *Settings, v string) error { return setBool(&s.DryRun, v) }},
	{name: "record", arg: "file", from: user, help: "save the run as a test case",
		set: func(s *Settings, v string) error { return setText(&s.Record, v) }},
	{name: "replay", arg: "file", from: user, help: "answer the run from a test case, with no key or network",
		set: func(s *Settings, v string) error { return setText(&s.Replay, v) }},
	{name: "each", from: user, help: "run once for each line of stdin; with --each=json, lines are --args",
		set: func(s *Settings, v string) error { return setEach(&s.Each, v) }},
	{name: "jobs", arg: "n", from: user, help: "with --each, the lines to run at once", fallback: "8",
		set: func(s *Settings, v string) error { return setJobs(&s.Jobs, v) }},
	{name: "out", arg: "file", from: user, help: "with --each, keep the results here, and resume from it",
		set: func(s *Settings, v string) error { return setText(&s.Out, v) }},
	{name: "http", arg: "addr", from: user, help: "with serve, listen on this port or host:port",
		set: func(s *Settings, v string) error { return setText(&s.HTTP, v) }},
	{name: "quiet", from: user, inCase: kept, help: "do not report tool calls or waits",
		set: func(s *Settings, v string) error { return setBool(&s.Quiet, v) }},
	{name: "verbose", from: user, help: "report reasoning, arguments, timings, tokens and cost",
		set: func(s *Settings, v string) error { return setBool(&s.Verbose, v) }},
}
