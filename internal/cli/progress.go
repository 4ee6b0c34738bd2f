package cli

import (
	"fmt"
	"sync"
	"time"
)

const (
	// progressPace is the least time between two reports of a model's writing.
	progressPace = time.Second
	// maxSilence is the longest that a client hears nothing. Clients give up on a
	// silent call, often after a minute, and a model may think for longer.
	maxSilence = 10 * time.Second
)

// A progressLog tells the client that called a run how it goes: each tool call,
// how much the model has written, and in a silence what the run waits for.
type progressLog struct {
	backgroundLog
	send func(string)

	mu       sync.Mutex
	awaited  string
	lastSize time.Time   // when the model's writing was last reported
	silence  *time.Timer // nil once the run has ended
}

// newProgressLog returns a log that uses send, which must not block, until stop.
func newProgressLog(background backgroundLog, send func(string)) *progressLog {
	l := &progressLog{backgroundLog: background, send: send, awaited: "starting"}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silence = time.AfterFunc(maxSilence, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.report(l.awaited)
	})
	return l
}

func (l *progressLog) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silence.Stop()
	l.silence = nil
}

func (l *progressLog) Wait(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaited = what
}

func (l *progressLog) Activity(line string) {
	l.backgroundLog.Activity(line)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report(line)
}

// writing gives the size of the reply and none of its text, which may yet be
// tried again or refused.
func (l *progressLog) writing(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.lastSize) >= progressPace {
		l.lastSize = time.Now()
		l.report(fmt.Sprintf("the model has written about %d bytes", size))
	}
}

// report needs l.mu to be held.
func (l *progressLog) report(message string) {
	if l.silence != nil {
		l.send(message)
		l.silence.Reset(maxSilence)
	}
}
