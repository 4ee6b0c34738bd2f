package exchange

import "bytes"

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
	if f.state == afterBlock && len(f.skipSpace(content)) > 0 {
		f.state = inText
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
			f.state, f.closer, f.start = inBlock, "</"+tag[1:], f.pos
			return
		}
		if !final && bytes.HasPrefix([]byte(tag), rest) {
			return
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
	f.end, f.pos = len(content), max(f.pos, len(content)-len(f.closer))
}

func (f *thinkFilter) skipSpace(content []byte) []byte {
	rest := bytes.TrimLeft(content[f.pos:], space)
	f.pos = len(content) - len(rest)
	return rest
}
