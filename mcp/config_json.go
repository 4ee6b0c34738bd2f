package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// A configFile reads JSON as people write it. It keeps the first mistake,
// after which what its methods return means nothing.
type configFile struct {
	source []byte
	strict []byte // source, with spaces for comments and trailing commas
	err    *ConfigError
}

// A setting is a value and the key it stands under. The zero one is absent.
type setting struct {
	key string
	raw []byte // a slice of strict, whose capacity tells where it starts
}

func (s setting) present() bool { return len(s.raw) > 0 }

// is reports whether the value starts with the given byte.
func (s setting) is(first byte) bool { return s.present() && s.raw[0] == first }

func (f *configFile) fail(s setting, format string, args ...any) {
	f.failAt(cap(f.strict)-cap(s.raw), format, args...)
}

func (f *configFile) failAt(offset int, format string, args ...any) {
	if f.err != nil {
		return
	}
	before := f.source[:offset]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	f.err = &ConfigError{bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(line) + 1, fmt.Sprintf(format, args...)}
}

// root checks the syntax and returns the top object, absent in a blank file.
func (f *configFile) root() setting {
	for i := 0; i < len(f.source); {
		r, size := utf8.DecodeRune(f.source[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			f.failAt(i, "file is not UTF-8 text; save it as UTF-8")
			return setting{}
		}
		i += size
	}
	f.makeStrict()
	scan := jsonscan.New(f.strict)
	if scan.Peek() == 0 {
		return setting{}
	}
	root := setting{raw: scan.Raw()}
	if scan.End() != nil {
		f.failSyntax()
	} else if !root.is('{') {
		f.fail(root, `file must hold an object, as in {"mcpServers": {}}`)
	}
	return root
}

// makeStrict fills f.strict, in which every byte keeps its offset.
func (f *configFile) makeStrict() {
	text := bytes.Clone(f.source)
	f.strict = text
	depth, last := 0, 0 // last is the latest byte that is not blank
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case '/':
			if n := f.commentLen(i); n > 0 {
				copy(text[i:], strings.Repeat(" ", n))
				continue
			}
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > jsonscan.MaxDepth {
				f.failAt(i, "JSON is nested more than %d levels deep", jsonscan.MaxDepth)
			}
		case '}', ']':
			if depth--; text[last] == ',' {
				text[last] = ' '
			}
		}
		last = i
	}
}

// commentLen returns the length of the comment at offset, or 0.
func (f *configFile) commentLen(offset int) int {
	rest := f.source[offset:]
	switch {
	case bytes.HasPrefix(rest, []byte("//")):
		if n := bytes.IndexAny(rest, "\r\n"); n >= 0 {
			return n
		}
	case bytes.HasPrefix(rest, []byte("/*")):
		if n := bytes.Index(rest[2:], []byte("*/")); n >= 0 {
			return n + len("/**/")
		}
		f.failAt(offset, "comment is never closed")
	default:
		return 0
	}
	return len(rest)
}

// failSyntax reports the mistake that encoding/json finds, less the character
// that it quotes, which may be part of a secret.
func (f *configFile) failSyntax() {
	offset, msg := len(f.strict), "JSON ends too soon; a quote or bracket is not closed"
	var syntax *json.SyntaxError
	// The added NUL tells a mistake in the last byte from a missing end.
	if errors.As(json.Unmarshal(append(bytes.Clone(f.strict), 0), new(struct{})), &syntax) && int(syntax.Offset) <= offset {
		offset, msg = int(syntax.Offset)-1, "invalid JSON: unexpected character"
		for _, hint := range [][2]string{
			{"escape", `bad escape; write a backslash as \\`},
			{"in string", "line break or control character in a string"},
			{"key string", "expected a key in double quotes"},
			{"key:value pair", "expected a comma or }"},
			{"after array element", "expected a comma or ]"},
			{"after object key", "expected a colon"},
			{"beginning of value", "expected a value; text goes in double quotes"},
		} {
			if strings.Contains(syntax.Error(), hint[0]) {
				msg = "invalid JSON: " + hint[1]
				break
			}
		}
	}
	f.failAt(offset, "%s", msg)
}

// members returns an object's settings, in order.
func (f *configFile) members(s setting) (members []setting) {
	scan := jsonscan.New(s.raw)
	for key := range scan.Object() {
		members = append(members, setting{string(key), scan.Raw()})
	}
	if s.present() && scan.End() != nil {
		f.fail(s, "%q must be an object", s.key)
	}
	return members
}

// text returns a string, or a number or boolean as it is written.
func (f *configFile) text(s setting) string {
	switch {
	case s.is('"'):
		return jsonscan.Quoted(s.raw[1 : len(s.raw)-1]).String()
	case s.is('{') || s.is('[') || s.is('n'):
		f.fail(s, "expected a string in %q", s.key)
	}
	return string(s.raw)
}

func (f *configFile) flag(s setting, absent bool) bool {
	if !s.present() {
		return absent
	}
	on, err := strconv.ParseBool(f.text(s))
	if err != nil {
		f.fail(s, "%q must be true or false", s.key)
	}
	return on
}

func (f *configFile) list(s setting) (list []string) {
	scan := jsonscan.New(s.raw)
	for range scan.Array() {
		list = append(list, f.text(setting{s.key, scan.Raw()}))
	}
	if s.present() && scan.End() != nil {
		f.fail(s, "%q must be an array", s.key)
	}
	return list
}

// table returns an object of texts without its nulls, or nil if that is empty.
func (f *configFile) table(s setting) map[string]string {
	table := make(map[string]string)
	for _, member := range f.members(s) {
		if !member.is('n') {
			table[member.key] = f.text(member)
		}
	}
	if len(table) == 0 {
		return nil
	}
	return table
}
