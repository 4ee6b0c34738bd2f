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

// EntrySize is about how many bytes an empty call or block occupies. A decoder
// passes it to [Reply.Keep], so that endless empty ones reach the size limit.
const EntrySize = 256

const (
	maxReply = 64 << 20
	bom      = "\uFEFF"
)

// A Reply is one response while it is read. A [Decoder] gives it text, reasoning
// and usage, and it passes them on to the listener and enforces the size limit.
type Reply struct {
	// Finished says that the provider has given a reason for stopping, so
	// that the stream may break off from here on without loss.
	Finished bool

	src  io.Reader
	kept int // bytes that the reply occupies in memory
	idle int // bytes read since kept last grew, such as comments

	content jsonscan.Builder
	thought jsonscan.Builder
	think   thinkFilter
	usage   *chat.Usage // nil until the provider reports any

	on          chat.Listener
	started     bool // some event has come
	sent        int  // how much of content on.Text has received
	textSent    bool // on.Text has been called
	listenerErr error
}

// Usage returns the turn's usage, for the decoder to set a figure in. The turn
// has no usage unless this is called.
func (r *Reply) Usage() *chat.Usage {
	if r.usage == nil {
		r.usage = new(chat.Usage)
	}
	return r.usage
}

// Count reads a number as an int, which is never negative or overflowed.
func Count(s *jsonscan.Scanner) int { return int(min(max(s.Float(), 0), 1<<31-1)) }

// AtCount reports whether s is at a number that is not negative. A decoder skips
// any other figure of usage, since an odd one is no reason to lose the answer.
func AtCount(s *jsonscan.Scanner) bool {
	first := s.Peek()
	return '0' <= first && first <= '9'
}

// AddText appends to the turn's text.
func (r *Reply) AddText(q jsonscan.Quoted) { r.Append(&r.content, q) }

// AddReasoning appends to the reasoning that the listener will receive.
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
		r.kept += n
		r.idle = 0
	}
}

// Full reports whether the reply is beyond the size limit, so that it will
// fail and nothing more need be kept.
func (r *Reply) Full() bool { return r.kept > maxReply }

// decode reads the response in src to its end, and returns the turn.
func (r *Reply) decode(src io.Reader, format *Format) (*chat.Turn, error) {
	r.src = src
	decoder := format.NewDecoder(r)
	if err := r.read(decoder, format.JSONLines); err != nil {
		return nil, err
	}
	turn, err := decoder.Turn()
	if err != nil {
		return nil, err
	}
	turn.Message.Role = chat.Assistant
	turn.Message.Text = r.end()
	turn.Usage = r.usage
	return turn, nil
}

// read passes the body to decoder. The first byte tells a stream from a whole
// reply, because servers often send the wrong content type.
func (r *Reply) read(decoder Decoder, jsonLines bool) error {
	body := bufio.NewReaderSize(readerFunc(r.flushAndRead), 512)
	first, err := skipSpace(body)
	switch {
	case err != nil:
		return err
	case first == '<':
		return &failure{kind: chat.Unavailable, what: "sent no chat reply", cause: describe(readExcerpt(body))}
	case jsonLines:
		return r.readEvents(decoder, linesAsEvents(body))
	case first != '{' && first != '[':
		return r.readEvents(decoder, sse.NewReader(body, maxReply).Next)
	}
	data, err := io.ReadAll(body)
	if err == nil {
		r.start()
		err = decoder.Whole(data)
	}
	if r.Full() {
		return tooLarge()
	}
	return err
}

func (r *Reply) start() {
	r.started = true
	if r.on.Started != nil {
		r.on.Started()
	}
}

// linesAsEvents returns a function that gives each line of body as an event.
// The size limit in flushAndRead bounds a line.
func linesAsEvents(body io.Reader) func() (sse.Event, error) {
	lines := bufio.NewReader(body)
	return func() (sse.Event, error) {
		line, err := lines.ReadBytes('\n')
		return sse.Event{Data: line}, err
	}
}

func (r *Reply) readEvents(decoder Decoder, next func() (sse.Event, error)) error {
	for {
		event, readErr := next()
		if !r.started && len(event.Data) > 0 {
			r.start()
		}
		// An event that the end of the stream cuts short counts if its data is whole.
		isWhole := readErr == nil || jsonscan.Valid(event.Data) || string(event.Data) == "[DONE]"
		if isWhole {
			last, err := dispatch(decoder, event)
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

// dispatch handles the events that mean the same in every format, and passes
// the others to decoder.
func dispatch(decoder Decoder, event sse.Event) (last bool, err error) {
	data := bytes.TrimSpace(event.Data)
	switch {
	case string(event.Type) == "error":
		return true, Reported(data)
	case string(event.Type) == "ping" || len(data) == 0:
		return false, nil
	}
	return decoder.Event(data)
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
	r.flush(false)
	if r.listenerErr != nil {
		return 0, r.listenerErr
	}
	if r.idle > maxReply {
		return 0, tooLarge()
	}
	n, err := r.src.Read(p[:min(len(p), maxReply+1-r.idle)])
	r.idle += n
	return n, err
}

// flush passes new text to the listener, and the reasoning before the first of
// it. With final set, the content will not grow any more.
func (r *Reply) flush(final bool) {
	content := r.content.Bytes()
	start := max(r.sent, r.think.textStart(content, final))
	if start == len(content) || r.on.Text == nil || r.listenerErr != nil {
		return
	}
	if !r.textSent {
		r.sendReasoning()
	}
	r.sent, r.textSent = len(content), true
	r.listenerErr = r.on.Text(string(content[start:]))
}

func (r *Reply) sendReasoning() {
	if r.on.Reasoning == nil {
		return
	}
	tagged := bytes.TrimSpace(r.think.thought(r.content.Bytes()))
	if thought := string(r.thought.Bytes()) + string(tagged); thought != "" {
		r.on.Reasoning(thought)
	}
}

// end passes the rest to the listener, and returns the turn's text.
func (r *Reply) end() chat.Text {
	content := r.content.String()
	r.flush(true)
	if !r.textSent {
		r.sendReasoning()
	}
	if text := content[r.think.textStart(r.content.Bytes(), true):]; text != "" {
		return chat.Text{text}
	}
	return nil
}

const space = " \t\r\n"

// A thinkFilter finds a leading <think> or <thinking> block in content that
// grows from one call to the next. It does not read the same bytes again.
type thinkFilter struct {
	state      thinkState
	pos        int    // how far content has been read; in inText, where text starts
	closer     string // the tag that ends the block
	start, end int    // of the block's inside
}

type thinkState int

const (
	beforeBlock thinkState = iota
	inBlock
	afterBlock
	inText
)

// textStart returns where the text starts, or len(content) while none is
// known to be there. With final set, content will not grow any more.
func (f *thinkFilter) textStart(content []byte, final bool) int {
	if f.state == beforeBlock {
		f.open(content, final)
	}
	if f.state == inBlock {
		f.close(content)
	}
	if f.state == afterBlock {
		rest := f.skipSpace(content)
		if len(rest) > 0 {
			f.state = inText
		}
	}
	if f.state == inText {
		return f.pos
	}
	return len(content)
}

// thought returns the inside of the block, as far as it has been read.
func (f *thinkFilter) thought(content []byte) []byte { return content[f.start:f.end] }

func (f *thinkFilter) open(content []byte, final bool) {
	rest := f.skipSpace(content)
	for _, tag := range []string{"<think>", "<thinking>"} {
		if bytes.HasPrefix(rest, []byte(tag)) {
			f.pos += len(tag)
			f.state = inBlock
			f.start = f.pos
			f.closer = "</" + tag[1:]
			return
		}
		if !final && bytes.HasPrefix([]byte(tag), rest) {
			return // more content may complete the tag
		}
	}
	f.state, f.pos = inText, 0
}

func (f *thinkFilter) close(content []byte) {
	if i := bytes.Index(content[f.pos:], []byte(f.closer)); i >= 0 {
		f.end = f.pos + i
		f.state, f.pos = afterBlock, f.end+len(f.closer)
		return
	}
	// The content may end in a part of the closing tag, so its end is read again.
	f.end = len(content)
	f.pos = max(f.pos, len(content)-len(f.closer))
}

func (f *thinkFilter) skipSpace(content []byte) []byte {
	rest := bytes.TrimLeft(content[f.pos:], space)
	f.pos = len(content) - len(rest)
	return rest
}
