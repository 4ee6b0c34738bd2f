package exchange

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/sse"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// EntrySize is about what an empty call or block occupies, for [Reply.Keep].
const EntrySize = 256

const (
	maxReply = 64 << 20
	bom      = "\uFEFF"
)

// A Reply is one response while it is read. A wire format's decoder tells it
// what the events mean, and it tells the listener.
type Reply struct {
	// Finished says that the provider has given a reason for stopping, so
	// that the stream may break off from here on without loss.
	Finished bool
	// Usage is nil until the provider reports any.
	Usage *chat.Usage

	src  io.Reader
	kept int // bytes that the reply occupies
	idle int // bytes read since kept last grew

	content jsonscan.Builder
	thought jsonscan.Builder
	think   thinkFilter

	on          chat.Listener
	sent        int  // the end in content of what on.Text has had
	told        bool // on.Text has been called
	listenerErr error
}

// Used returns Usage, for a figure that the provider has reported.
func (r *Reply) Used() *chat.Usage {
	if r.Usage == nil {
		r.Usage = new(chat.Usage)
	}
	return r.Usage
}

// AddText appends to the turn's text.
func (r *Reply) AddText(q jsonscan.Quoted) { r.Append(&r.content, q) }

// AddReasoning appends to what the listener is told the model thought.
func (r *Reply) AddReasoning(q jsonscan.Quoted) { r.Append(&r.thought, q) }

// Append adds q to b, and counts it towards the size limit.
func (r *Reply) Append(b *jsonscan.Builder, q jsonscan.Quoted) {
	before := len(b.Bytes())
	b.Add(q)
	r.Keep(len(b.Bytes()) - before)
}

// Keep counts n bytes that the decoder holds on to towards the size limit.
func (r *Reply) Keep(n int) {
	if n > 0 {
		r.kept, r.idle = r.kept+n, 0
	}
}

// Full reports whether the reply is beyond the size limit, so that Read will
// fail and nothing more need be kept.
func (r *Reply) Full() bool { return r.kept > maxReply }

// Read passes each event of a stream to event, until that reports the last.
// If the body is JSON instead, whatever its label, it goes to whole.
func (r *Reply) Read(event func(sse.Event) (last bool, err error), whole func([]byte) error) error {
	body := bufio.NewReaderSize(readerFunc(r.flushAndRead), 512)
	first, err := skipSpace(body)
	switch {
	case err != nil:
		return err
	case first == '<':
		return &failure{kind: chat.Unavailable, what: "sent no chat reply", cause: describe(readExcerpt(body))}
	case first != '{' && first != '[':
		return r.readEvents(sse.NewReader(body, maxReply), event)
	}
	data, err := io.ReadAll(body)
	if err == nil {
		err = whole(data)
	}
	if r.Full() {
		return tooLarge()
	}
	return err
}

func (r *Reply) readEvents(events *sse.Reader, event func(sse.Event) (bool, error)) error {
	for {
		ev, readErr := events.Next()
		// The last event counts without its blank line, if it is all there.
		if readErr == nil || jsonscan.Valid(ev.Data) || string(ev.Data) == "[DONE]" {
			last, err := event(ev)
			if r.Full() {
				return tooLarge()
			}
			if last || err != nil {
				return err
			}
		}
		switch {
		case readErr == nil:
		case readErr == sse.ErrTooLarge || r.idle > maxReply:
			return tooLarge()
		case r.Finished && r.listenerErr == nil:
			return nil
		default:
			return readErr
		}
	}
}

// skipSpace passes a BOM and white space, and returns the byte that is next.
func skipSpace(body *bufio.Reader) (byte, error) {
	for {
		c, _, err := body.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(space+bom, c) {
			return byte(min(c, 0xFF)), body.UnreadRune()
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// flushAndRead hands over the text so far before each read, which may block.
// Text thus shows at once, yet a fast stream costs one call for many events.
func (r *Reply) flushAndRead(p []byte) (int, error) {
	if r.flush(false); r.listenerErr != nil {
		return 0, r.listenerErr
	}
	if r.idle > maxReply {
		return 0, tooLarge()
	}
	n, err := r.src.Read(p[:min(len(p), maxReply+1-r.idle)])
	r.idle += n
	return n, err
}

func (r *Reply) flush(final bool) {
	content := r.content.Bytes()
	start := max(r.sent, r.think.textStart(content, final))
	if start == len(content) || r.on.Text == nil || r.listenerErr != nil {
		return
	}
	if !r.told {
		r.tellReasoning()
	}
	r.sent, r.told = len(content), true
	r.listenerErr = r.on.Text(string(content[start:]))
}

func (r *Reply) tellReasoning() {
	if r.on.Reasoning == nil {
		return
	}
	tagged := bytes.TrimSpace(r.think.thought(r.content.Bytes()))
	if thought := string(r.thought.Bytes()) + string(tagged); thought != "" {
		r.on.Reasoning(thought)
	}
}

// end tells the listener the rest, and returns the turn's text.
func (r *Reply) end() chat.Text {
	content := r.content.String()
	if r.flush(true); !r.told {
		r.tellReasoning()
	}
	if text := content[r.think.textStart(r.content.Bytes(), true):]; text != "" {
		return chat.Text{text}
	}
	return nil
}
