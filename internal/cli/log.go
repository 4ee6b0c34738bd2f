package cli

import (
	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/run"
)

// A backgroundLog is the log of a run that is one of many. Its tool calls are
// in its report, and the status line is not its own.
type backgroundLog struct{ console *console.Console }

func (backgroundLog) Wait(string)            {}
func (b backgroundLog) Activity(line string) { b.console.Detail(line) }
func (b backgroundLog) Detail(text string)   { b.console.Detail(text) }

// A progressLog sends a run's tool activity to the client that called it.
type progressLog struct {
	backgroundLog
	progress func(string)
}

func (l progressLog) Activity(line string) {
	l.backgroundLog.Activity(line)
	l.progress(line)
}

// A nestedLog names the script that a line comes from.
type nestedLog struct {
	caller run.Log
	prefix string
}

func (l nestedLog) Wait(what string)     { l.caller.Wait(l.prefix + what) }
func (l nestedLog) Activity(line string) { l.caller.Activity(l.prefix + line) }
func (l nestedLog) Detail(text string)   { l.caller.Detail(l.prefix + text) }
