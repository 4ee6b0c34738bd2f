package exchange

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const space = " \t\r\n"

const (
	thinkTag   = "<think>"
	thoughtTag = "<thought>"
	// loneCloser ends reasoning whose opening tag was in the server's own template.
	loneCloser = "</think>"
)

// A thinkFilter finds a leading <think>, <thinking> or <thought> block in content
// that grows from one call to the next. It does not read the same bytes again.
type thinkFilter struct {
	req        *chat.Request
	state      thinkState
	pos        int    // how far content has been read; in inText, where text starts
	closer     string // the tag that ends the block
	start, end int    // of the block's inside
	cut        bool   // resumeAt has been called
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
	for _, tag := range []string{thinkTag, "<thinking>", thoughtTag} {
		if bytes.HasPrefix(rest, []byte(tag)) {
			if tag == thoughtTag && mentions(f.req, tag) {
				break // the prompt has made it a part of the answer
			}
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
	// A closing tag with nothing before it is worth waiting for too.
	if !final && bytes.HasPrefix([]byte(loneCloser), rest) {
		return
	}
	f.state, f.pos = inText, 0
}

// resumeAt takes all before pos for reasoning, as if a block ended there.
func (f *thinkFilter) resumeAt(pos int) { f.state, f.pos, f.cut = afterBlock, pos, true }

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

// cutAtLoneCloser splits text round the first line that holds only [loneCloser],
// outside any code fence. A tag that the text itself has opened is not lone.
func cutAtLoneCloser(text []byte) (thought, answer []byte, found bool) {
	if !bytes.Contains(text, []byte(loneCloser)) {
		return nil, text, false
	}
	var fence []byte // what opened the code block, within one
	start := 0
	for line := range bytes.Lines(text) {
		end := start + len(line)
		line = bytes.Trim(line, space)
		switch {
		case fence != nil:
			closes := bytes.HasPrefix(line, fence) && len(fenceOf(line)) == len(line)
			if closes {
				fence = nil
			}
		case bytes.Contains(line, []byte(thinkTag)):
			return nil, text, false
		case string(line) == loneCloser:
			return text[:start], bytes.TrimLeft(text[end:], space), true
		default:
			fence = fenceOf(line)
		}
		start = end
	}
	return nil, text, false
}

// fenceOf returns the three or more backticks or tildes with which line opens a
// block of code, or nil.
func fenceOf(line []byte) []byte {
	if !bytes.HasPrefix(line, []byte("```")) && !bytes.HasPrefix(line, []byte("~~~")) {
		return nil
	}
	info := bytes.TrimLeft(line, string(line[:1]))
	isCodeSpan := line[0] == '`' && bytes.ContainsRune(info, '`')
	if isCodeSpan {
		return nil
	}
	return line[:len(line)-len(info)]
}

// mentions reports whether the model was shown a tag, and so may write it in its answer.
func mentions(req *chat.Request, tag string) bool {
	inCall := func(c chat.Call) bool { return strings.Contains(c.Arguments, tag) }
	inMessage := func(m chat.Message) bool {
		return strings.Contains(m.Text.String(), tag) || slices.ContainsFunc(m.Calls, inCall)
	}
	inTool := func(t chat.Tool) bool { return strings.Contains(t.Description+string(t.Schema), tag) }
	return slices.ContainsFunc(req.Messages, inMessage) || slices.ContainsFunc(req.Tools, inTool)
}
