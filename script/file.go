package script

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// A File is what {{file.x}} finds: text, or else data of a media type.
type File struct {
	Name      string
	Text      string
	MediaType string
	Data      []byte
}

// files returns the text that stands for the files that a parameter names.
// Those that are not text become attachments.
func (r *renderer) files(key string) ([]string, error) {
	names := r.args.values[key].Words
	if len(names) == 0 && r.takesPipe && !r.in.StdinIsTerminal {
		names = []string{"-"}
	}
	var pieces []string
	empty := len(names) > 0
	for _, name := range names {
		f, err := r.file(name)
		if err != nil {
			return nil, err
		}
		if len(pieces) > 0 {
			pieces = append(pieces, "\n")
		}
		if strings.ContainsFunc(name, unicode.IsControl) {
			name = strconv.Quote(name)
		}
		text := f.Text
		if f.MediaType != "" {
			text = "[attached: " + name + "]"
		}
		empty = empty && isBlank(text)
		if len(names) == 1 {
			pieces = []string{text}
			break
		}
		pieces = append(pieces, "==> "+name+" <==\n", text)
		if text != "" && !strings.HasSuffix(text, "\n") {
			pieces = append(pieces, "\n")
		}
	}
	if empty && names[0] == "-" {
		return nil, ErrEmptyStdin
	} else if empty {
		return nil, &Error{File: names[0], Msg: fmt.Sprintf("the file is empty, so %s gives no input", key)}
	}
	return pieces, nil
}

// file reads and attaches each file once, however often it is named.
func (r *renderer) file(name string) (File, error) {
	if f, ok := r.read[name]; ok {
		return f, nil
	}
	if name == "-" && r.args.stdin != nil {
		return File{Text: *r.args.stdin}, nil
	}
	f, err := r.in.File(name)
	if err != nil {
		return f, err
	}
	if f.MediaType != "" {
		r.attachments = append(r.attachments, f)
	}
	r.read[name] = f
	return f, nil
}
