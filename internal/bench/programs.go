package main

import "fmt"

const question = "Why is the sky blue?"

// An entrant says how one program does a job. It runs in a folder that is also
// its home, with no variables but env and those that every entrant gets.
type entrant struct {
	name      string
	args, env []string
	files     map[string]string // written to the folder first
	raw       bool              // it prints the response, not the answer in it
}

// A program enters a job whose provider is at baseURL.
type program func(j job, baseURL string) entrant

func grsc(j job, baseURL string) entrant {
	script := `#!/usr/bin/env grsc
"""
ask: a question for the model.

Usage:
  ask [--tone=<tone>] <question>

Options:
  --tone=<tone>  How to answer [default: brief].
"""
---
Be {{tone}}.
---
{{question}}
`
	if j.input > 0 {
		script += "\n{{stdin}}\n"
	}
	var args []string
	if j.stream {
		args = append(args, "--stream")
	}
	return entrant{
		name:  "grsc",
		args:  append(args, "ask.grsc", question),
		env:   []string{"OPENROUTER_BASE_URL=" + baseURL, "OPENROUTER_API_KEY=x"},
		files: map[string]string{"ask.grsc": script},
	}
}

func floor(_ job, baseURL string) entrant {
	body := fmt.Sprintf(`{"model":"instant","messages":[{"role":"user","content":%q}]}`, question)
	return entrant{name: "floor", args: []string{baseURL + "/chat/completions", body}, raw: true}
}

func aichat(_ job, baseURL string) entrant {
	const config = `model: mock:instant
save: false
clients:
  - {type: openai-compatible, name: mock, api_base: %q, api_key: x, models: [{name: instant}]}
`
	return entrant{
		name:  "aichat",
		args:  []string{question},
		env:   []string{"AICHAT_CONFIG_DIR=."},
		files: map[string]string{"config.yaml": fmt.Sprintf(config, baseURL)},
	}
}
