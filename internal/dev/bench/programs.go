package main

import (
	"fmt"
	"strconv"
)

const question = "Why is the sky blue?"

// An entrant says how one program does a job. It runs in a folder that is also
// its home, with no variables but env and those that every entrant gets.
type entrant struct {
	name      string
	label     string // names the result, if the program runs twice in a race
	args, env []string
	files     map[string]string // written to the folder first
	raw       bool              // it prints the response, not the answer in it
	chatty    bool              // it prints notices about its tools beside the answer
	alone     bool              // it asks no model, and prints how many servers came up
	fanned    bool              // xargs starts it for each line, with that as its only argument
}

// A program enters the job on a track.
type program func(t *track) entrant

func grsc(t *track) entrant {
	const layout = `#!/usr/bin/env grsc
"""
ask: a question for the model.

Usage:
  ask [--tone=<tone>] <question>%s

Options:
  --tone=<tone>  How to answer [default: brief].
"""
%s---
Be {{tone}}.
---
{{question}}
%s`
	var usage, settings, input string
	if t.input > 0 {
		input = "\n{{stdin}}\n"
	}
	args, files := []string{"ask.grsc", question}, map[string]string{}
	docs := t.docs
	if t.image > 0 {
		docs = append(docs, document{"sky.png", string(t.picture)})
	}
	for _, d := range docs {
		args, files[d.name] = append(args, d.name), d.data
	}
	if len(docs) > 0 {
		usage, input = " <doc>...", input+"\n{{file.doc}}\n"
	}
	if t.orders > 0 {
		settings, files["orders.json"] = "schema: orders.json\n", orderSchema
	}
	if t.stream {
		args = append([]string{"--stream"}, args...)
	}
	if t.lines > 0 {
		args = []string{"--each", "--jobs=" + strconv.Itoa(batchJobs), "ask.grsc"}
	}
	files["ask.grsc"] = fmt.Sprintf(layout, usage, settings, input)
	if t.servers > 0 {
		files[".mcp.json"] = `{"mcpServers": ` + t.serverMap() + "}"
	}
	return entrant{
		name:  "grsc",
		args:  args,
		env:   []string{"OPENROUTER_BASE_URL=" + t.baseURL(), "OPENROUTER_API_KEY=x"},
		files: files,
	}
}

func floor(t *track) entrant {
	body := fmt.Sprintf(`{"model":"instant","messages":[{"role":"user","content":%q}]}`, question)
	return entrant{name: "floor", args: []string{t.baseURL() + "/chat/completions", body}, raw: true}
}

func aichat(t *track) entrant {
	const config = `model: mock:instant
save: false
clients:
  - {type: openai-compatible, name: mock, api_base: %q, api_key: x, models: [{name: instant}]}
`
	return entrant{
		name:   "aichat",
		args:   []string{question},
		env:    []string{"AICHAT_CONFIG_DIR=."},
		files:  map[string]string{"config.yaml": fmt.Sprintf(config, t.baseURL())},
		fanned: t.lines > 0,
	}
}

func mods(t *track) entrant {
	const config = `default-api: mock
default-model: instant
mcp-timeout: 30s
apis:
  mock: {base-url: %q, api-key: x, models: {instant: {}}}
mcp-servers: %s
`
	return entrant{
		name:   "mods",
		args:   []string{"--quiet", "--raw", "--no-cache", "--no-limit", question},
		env:    []string{"XDG_CONFIG_HOME=" + t.dir},
		files:  map[string]string{"mods/mods.yml": fmt.Sprintf(config, t.baseURL(), t.serverMap())},
		chatty: true,
	}
}

func serversAlone(t *track) entrant {
	return entrant{name: "servers", args: append([]string{strconv.Itoa(t.servers), serverTool}, t.server...), alone: true}
}
