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
	dress  fault = "dress"  // it comes whole, in another of the framings that its transport allows
	merge  fault = "merge"  // line ends are missing, so that frames run together
	litter fault = "litter" // garbage comes at some byte, often one of the framing
	cut    fault = "cut"    // it ends early, in good order
	drop   fault = "drop"   // its connection breaks
	stall  fault = "stall"  // it stops, and its connection stays open
	garble fault = "garble" // one of its JSON values is no longer JSON
	refuse fault = "refuse" // status 503 comes in its place
)

var allFaults = []fault{none, split, dress, merge, litter, cut, drop, stall, garble, refuse}

func (f fault) harms() bool { return f != none && f != split && f != dress }

// ends reports whether nothing can follow a reply that has this fault.
func (f fault) ends() bool { return f == cut || f == drop || f == stall }

// A frame is a JSON value with the text that its transport sends before and after it.
type frame struct{ head, value, tail string }

func event(name, value string) frame {
	if name != "" {
		name = "event: " + name + "\n"
	}
	return frame{name + "data: ", value, "\n\n"}
}

func line(value string) frame { return frame{value: value, tail: "\n"} }

func (f frame) isEvent() bool { return f.head != "" }

// A delivery is a reply after its fault has been applied.
type delivery struct {
	fault  fault
	pieces []string
	intact int // leading frames whose values are sent whole
}

// damage applies f at a random point.
func damage(rng *rand.Rand, f fault, frames []frame) delivery {
	d := delivery{fault: f, intact: len(frames)}
	switch f {
	case dress:
		dressFrames(rng, frames)
	case merge:
		mergeFrames(rng, frames)
	case litter:
		litterFrame(rng, &frames[rng.IntN(len(frames))])
	case garble:
		// Pings are spared, as a client need not read what it has no use for.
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

// dressFrames changes the framing only as far as a reader must accept.
func dressFrames(rng *rand.Rand, frames []frame) {
	if !frames[0].isEvent() {
		for i := range frames {
			frames[i].tail = pick(rng, "\r\n", "\n\n", " \r\n\r\n")
		}
		return
	}
	lineEnds := strings.NewReplacer("\n", pick(rng, "\n", "\r\n", "\r"))
	for i, f := range frames {
		if rng.IntN(2) == 0 {
			f.head = strings.ReplaceAll(f.head, ": ", ":")
		}
		f.head = pick(rng, "", "", "\n", ": busy\n", ":\n\n", ": cost {\"usd\":0}\n\n", "id: 7\n", "retry: 10\n", "metadata: {\"a\":1}\n", "data:\n\n") + f.head
		if rest, isObject := strings.CutPrefix(f.value, "{"); isObject {
			f.value = pick(rng, "{", "{", "{\ndata: ", "{\n: busy\ndata:") + rest
		}
		f.tail = pick(rng, "", "", "\n: busy", "\nunknown") + f.tail
		frames[i] = frame{lineEnds.Replace(f.head), lineEnds.Replace(f.value), lineEnds.Replace(f.tail)}
	}
	if !strings.Contains(frames[0].value, "jsonrpc") { // an MCP answer may not be the start of its stream
		frames[0].head = pick(rng, "", "\uFEFF") + frames[0].head
	}
}

// mergeFrames takes out one line end, or the last of every frame.
func mergeFrames(rng *rand.Rand, frames []frame) {
	f := &frames[rng.IntN(len(frames))]
	switch rng.IntN(6) {
	case 0:
		for i := range frames {
			frames[i].tail = strings.TrimSuffix(frames[i].tail, "\n")
		}
	case 1:
		f.tail = ""
	case 2:
		f.head = pick(rng, ": busy", "id: 7", "") + strings.ReplaceAll(f.head, "\n", "")
	default:
		f.tail = strings.TrimSuffix(f.tail, "\n")
	}
}

// litterFrame puts garbage into f. Each kind has a control character, since no
// reader could tell letters in a string from the string's own.
func litterFrame(rng *rand.Rand, f *frame) {
	garbage := pick(rng, "\n", "\r", "\n\n", "\x00", "\xff\xfe\x01", ": busy\n\n", "\r\n1a3\r\n", "<html>\n<h1>Bad Gateway</h1>\n")
	part := pick(rng, &f.head, &f.head, &f.value, &f.tail)
	at := rng.IntN(len(*part) + 1)
	*part = (*part)[:at] + garbage + (*part)[at:]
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
