//go:build soak && linux

package soak

import (
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// A fault is what happens to one reply.
type fault string

const (
	none   fault = "none"
	split  fault = "split"  // it comes whole, in small pieces
	cut    fault = "cut"    // it ends early, in good order
	drop   fault = "drop"   // its connection breaks
	stall  fault = "stall"  // it stops, and its connection stays open
	garble fault = "garble" // one of its JSON values is no longer JSON
	refuse fault = "refuse" // status 503 comes in its place
)

func (f fault) harms() bool { return f != none && f != split }

// A frame is a JSON value with the text that its transport sends before and after it.
type frame struct{ head, value, tail string }

func event(name, value string) frame {
	if name != "" {
		name = "event: " + name + "\n"
	}
	return frame{name + "data: ", value, "\n\n"}
}

// A delivery is a reply after its fault has been applied.
type delivery struct {
	fault  fault
	pieces []string
	intact int // leading frames whose values are sent whole
}

// damage applies f at a random point.
func damage(rng *rand.Rand, f fault, frames []frame) delivery {
	d := delivery{fault: f, intact: len(frames)}
	if f == garble {
		// Framing is spared, and so are pings: a client must pass over
		// unknown fields, and need not read what it has no use for.
		for d.intact = rng.IntN(len(frames)); strings.Contains(frames[d.intact].head, "ping"); {
			d.intact++
		}
		frames[d.intact].value = spoil(rng, frames[d.intact].value)
	}
	var body string
	var ends []int
	for _, fr := range frames {
		ends = append(ends, len(body)+len(fr.head)+len(fr.value))
		body += fr.head + fr.value + fr.tail
	}
	switch f {
	case none:
		d.pieces = []string{body}
		return d
	case refuse:
		return delivery{fault: f}
	case cut, drop, stall:
		n := rng.IntN(len(body))
		if rng.IntN(3) == 0 { // at the end of a value or a frame, where all looks well
			n = min(ends[rng.IntN(len(ends))]+rng.IntN(3), len(body))
		}
		for body = body[:n]; d.intact > 0 && ends[d.intact-1] > n; {
			d.intact--
		}
	}
	for body != "" {
		n := min(1+rng.IntN(1<<rng.IntN(10)), len(body))
		d.pieces, body = append(d.pieces, body[:n]), body[n:]
	}
	return d
}

// spoil changes a JSON value at a random place, so that it is never valid JSON.
func spoil(rng *rand.Rand, value string) string {
	at := 1 + rng.IntN(len(value)-1)
	return pick(rng, value[:at], value[:at]+"\x00"+value[at:], value[:at]+"\n"+value[at:], value+value, "<h1>Bad Gateway</h1>")
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// write pauses between pieces, so that grsc gets each in a read of its own.
func (d delivery) write(w io.Writer) {
	for _, piece := range d.pieces {
		io.WriteString(w, piece)
		if f, ok := w.(http.Flusher); ok {
			f.Flush()
		}
		time.Sleep(time.Millisecond)
	}
}

func (d delivery) respond(w http.ResponseWriter, r *http.Request, contentType string) {
	w.Header().Set("Content-Type", contentType)
	d.write(w)
	switch d.fault {
	case refuse:
		http.Error(w, `{"error":{"message":"overloaded"}}`, http.StatusServiceUnavailable)
	case stall:
		<-r.Context().Done()
	case drop:
		panic(http.ErrAbortHandler)
	}
}
