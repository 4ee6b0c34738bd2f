package files

import (
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mediaType tells by its bytes a file that can be attached. Any other has none.
func mediaType(data []byte) string {
	kind := signature(data)
	if kind != "" && kind != "application/pdf" && isText(view(data)) {
		return "" // such as notes that start with "ID3"
	}
	return kind
}

func signature(data []byte) string {
	head := string(data[:min(len(data), 16)])
	switch kind := http.DetectContentType(data); {
	case kind == "application/pdf", kind == "image/png", kind == "image/jpeg", kind == "image/gif", kind == "image/webp", kind == "audio/mpeg", kind == "audio/aiff":
		return kind
	case kind == "audio/wave":
		return "audio/wav"
	case kind == "application/ogg":
		return "audio/ogg"
	case strings.HasPrefix(head, "fLaC"):
		return "audio/flac"
	case strings.Index(head, "ftypM4A") == 4:
		return "audio/mp4"
	case len(head) > 1 && head[0] == 0xFF && head[1]&0xE6 == 0xE2: // an MP3 frame with no tag before it
		return "audio/mpeg"
	case len(head) > 1 && head[0] == 0xFF && head[1]&0xF6 == 0xF0:
		return "audio/aac"
	}
	return ""
}

// headSize is how much of a file startsBinary needs.
const headSize = 1 << 10

// startsBinary reports whether a file that starts with head is binary.
func startsBinary(head []byte) bool {
	if len(head) == headSize { // the last character may be cut
		for cut := 1; cut < utf8.UTFMax && !utf8.Valid(head); cut++ {
			head = head[:headSize-cut]
		}
	}
	return isBinary(head)
}

// isBinary reports whether data is text in no encoding at all. Bytes that are
// not UTF-8 do not make it so, since Latin-1 and UTF-16 have them too.
func isBinary(data []byte) bool {
	switch {
	case isText(view(data)):
		return signature(data) == "application/pdf"
	case isWideText(data, 2), isWideText(data, 4):
		return false
	}
	controls := 0
	for _, b := range data {
		if isControl(rune(b)) {
			controls++
		}
	}
	// Compressed data has one in ten, and text at most a stray one.
	return controls*32 > len(data) || signature(data) != ""
}

// isWideText reports whether data reads as UTF-16 or UTF-32, in either byte
// order: it has no control character, and a byte order mark or some ASCII.
func isWideText(data []byte, width int) bool {
	readsAsText := func(isBigEndian bool) bool {
		units, ascii := len(data)/width, 0
		for i := range units {
			r := unitAt(data[i*width:][:width], isBigEndian)
			if isControl(r) || uint32(r) > unicode.MaxRune {
				return false
			}
			if r < utf8.RuneSelf {
				ascii++
			}
		}
		hasMark := units > 0 && unitAt(data[:width], isBigEndian) == '\uFEFF'
		return hasMark || ascii*16 > units
	}
	return readsAsText(false) || readsAsText(true)
}

func unitAt(unit []byte, isBigEndian bool) (r rune) {
	for i, b := range unit {
		if isBigEndian {
			i = len(unit) - 1 - i
		}
		r |= rune(b) << (8 * i)
	}
	return r
}

// isControl reports whether r is a control character that text does not use.
// Text does use those that lay it out, a terminal's escape and the end mark of DOS.
func isControl(r rune) bool {
	return r < ' ' && !strings.ContainsRune("\b\t\n\v\f\r\x1a\x1b", r)
}
