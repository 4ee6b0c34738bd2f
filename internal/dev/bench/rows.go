package main

import (
	"context"
	"os"
	"time"
)

// A row is one piece of work and the targets that grsc must meet on it.
type row struct {
	name, work string
	measure    func(context.Context, *lab) (results, error)
	targets    []target
}

func allRows() []row {
	return []row{
		{
			"http", "One short answer, HTTP",
			race(job{runs: 201, chunks: 8}, grsc, floor, aichat),
			[]target{timeWithin(1.25, "floor")},
		},
		{
			"https", "One short answer, HTTPS",
			race(job{runs: 201, chunks: 8, https: true}, grsc, floor, aichat),
			[]target{timeWithin(1, "aichat")},
		},
		{
			"stream", "100,000 chunks with --stream",
			race(job{runs: 11, chunks: 100_000, stream: true}, grsc, aichat),
			[]target{fasterBy(8, "aichat")},
		},
		{
			"messages", "The same on Anthropic's Messages",
			race(job{runs: 11, chunks: 100_000, stream: true}, grscMessages, grscOpenAI),
			[]target{timeWithin(1.5, "OpenAI")},
		},
		{
			"file", "10 MB on stdin, from a file",
			race(job{runs: 11, chunks: 8, input: 10e6}, grsc, aichat),
			[]target{fasterBy(5, "aichat"), memoryWithin(40)},
		},
		{
			"pipe", "10 MB on stdin, from a pipe",
			race(job{runs: 11, chunks: 8, input: 10e6, pipe: true}, grsc, aichat),
			[]target{fasterBy(3, "aichat"), memoryWithin(50)},
		},
		{
			"image", "A 20 MB image",
			grow(job{runs: 11, chunks: 8, image: 20e6}),
			inProportion(),
		},
		{
			"files", "1,000 small files",
			grow(job{runs: 11, chunks: 8, files: 1000}),
			inProportion(),
		},
		{
			"schema", "A 5 MB answer under a schema",
			grow(job{runs: 11, orders: 5e6}),
			inProportion(),
		},
		{
			"mcp-idle", "Four MCP servers, none called, list remembered",
			race(job{runs: 11, chunks: 8, servers: 4}, grsc, mods),
			[]target{fasterBy(50, "mods")},
		},
		{
			"mcp-call", "The same, one called after 500 ms",
			race(job{runs: 11, chunks: 8, servers: 4, call: true}, grsc, mods, serversAlone),
			[]target{hiddenWithin(1.12, thinking, "servers")},
		},
		{
			"mcp-cold", "The same, none called, nothing remembered",
			race(job{runs: 11, chunks: 8, servers: 4, cold: true}, grsc, mods, serversAlone),
			[]target{timeWithin(1, "mods")},
		},
		{
			"batch", "5,000 lines, 64 jobs, 50 ms a reply",
			race(job{runs: 3, lines: batchLines, latency: batchLatency}, grsc, aichat),
			[]target{rateAtLeast(0.9, batchIdeal), fasterBy(3, "aichat"), memoryWithin(30)},
		},
		{
			"batch-long", "500,000 lines to stdout, instant replies",
			grow(job{runs: 1, lines: 500_000}),
			[]target{memoryGrowth(1.2)},
		},
		{"serve-stdio", "A served call, stdio", overhead(overStdio), []target{addsUnder(time.Millisecond)}},
		{"serve-http", "A served call, HTTP", overhead(overHTTP), []target{addsUnder(time.Millisecond)}},
		{"nested", "A nested script", overhead(nested), []target{addsUnder(time.Millisecond)}},
		{"test", "1,000 cases under grsc test", suite(1000), []target{secondsWithin(2)}},
		{
			"size", "Stripped binary",
			weigh("grsc", "floor", "aichat"),
			[]target{sizeWithin(11)},
		},
	}
}

// weigh measures the files of the named programs.
func weigh(names ...string) func(context.Context, *lab) (results, error) {
	return func(_ context.Context, l *lab) (results, error) {
		var res results
		for _, name := range names {
			path, ok := l.find(name)
			if !ok {
				continue
			}
			info, err := os.Stat(path)
			if err != nil {
				return nil, err
			}
			res = append(res, result{name: name, size: info.Size()})
		}
		return res, nil
	}
}
