package main

import "time"

// A job is the work that every program in a race does.
type job struct {
	runs   int // timed, unless -runs says otherwise
	https  bool
	input  int  // bytes of text on stdin
	pipe   bool // stdin is a pipe, not a file
	chunks int  // in the answer
	stream bool // the answer is printed as it arrives

	servers int  // MCP servers, whose tools are offered
	call    bool // the model calls one of them
	cold    bool // the cache is emptied before each run

	image  int // bytes in a picture named on the command line
	files  int // text files named there
	orders int // bytes in an answer that must match orderSchema, in place of chunks

	lines   int           // on stdin, each a question of its own
	latency time.Duration // before the answer to a line
}

// answer returns the chunks that the model sends.
func (j job) answer() []string {
	if j.orders > 0 {
		return orderChunks(j.orders)
	}
	return wordChunks(j.chunks)
}

// stdin returns the job's standard input.
func (j job) stdin() []byte {
	text := []byte(prose(j.input))
	for i := range j.lines {
		text = append(text, lineQuestion(i+1)+"\n"...)
	}
	return text
}
