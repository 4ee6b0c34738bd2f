package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxPrompt bounds a script that repeats a large input many times over.
const maxPrompt = 256 << 20

// ErrEmptyStdin reports that the script needs stdin, which holds no text.
var ErrEmptyStdin = errors.New("stdin is empty")

// ErrUnset is what [Input.Env] returns for a variable that is not set. The
// [*Error] of a prompt that needs the variable wraps it.
var ErrUnset = errors.New("the variable is not set")

// Input is what placeholders take from outside the command line. Any function
// may be nil, so the zero Input has no stdin, no files and no variables.
type Input struct {
	// Stdin returns all of standard input. It is called at most once, and
	// only if the script asks for it. If it is nil, stdin is empty.
	Stdin           func() (string, error)
	StdinIsTerminal bool
	// OfferedStdin returns standard input if it seems meant for this command,
	// and otherwise "". It stands in for Stdin where the script has words and
	// can do without. If it is nil, nothing is offered.
	OfferedStdin func() (string, error)
	// File reads a file that an argument names; "-" is stdin. If it is nil,
	// "-" is the text of Stdin and any other name is an error.
	File func(name string) (File, error)
	// Env returns a variable's value, [ErrUnset], or an error that says why a
	// prompt may not hold it. If it is nil, every variable is empty.
	Env func(name string) (string, error)
}

// A File is what {{file.x}} finds: text, or else data of a media type.
type File struct {
	Name      string
	Text      string
	MediaType string
	Data      []byte
}

// A Prompt is a script's messages, filled in. Each is the concatenation of
// its pieces, so a large input is never copied. User is not blank; System is
// nil or not blank.
type Prompt struct {
	System, User []string
	Attachments  []File // they belong to the user message
}

// Render fills in the script's placeholders. It returns the errors of
// in.Stdin and in.File as they are.
func (s *Script) Render(args Args, in Input) (*Prompt, error) {
	r := renderer{Script: s, args: args, in: in, stdin: args.stdin, files: make(map[string]File)}
	if err := r.gatherArguments(); err != nil {
		return nil, err
	}
	hasArguments := !allBlank(r.arguments)
	m := s.messages
	if s.plain && hasArguments {
		m = messages{system: s.wholeBody}
	}
	system, err := r.message(m.system)
	if err != nil {
		return nil, err
	}
	user, err := r.message(m.user)
	if err != nil {
		return nil, err
	}
	if s.appendsArgs && hasArguments {
		if user != nil {
			user = append(user, "\n\n")
		}
		user = append(user, r.arguments...)
	}
	if user == nil {
		system, user = nil, system // several providers refuse a request with no user message
	}
	if user == nil {
		return nil, &Error{File: s.src.file, Msg: "the prompt is empty"}
	}
	return &Prompt{system, user, r.attachments}, nil
}

// A renderer holds the state of one call to Render.
type renderer struct {
	*Script
	args Args
	in   Input

	arguments   []string        // the command line as text, in pieces
	stdin       *string         // nil until it is read
	files       map[string]File // those read so far, by name
	attachments []File
	size        int // the bytes rendered so far
}

// gatherArguments joins the words of the command line. Under the default
// usage, stdin takes the place of a dash, or of no words at all.
func (r *renderer) gatherArguments() error {
	if !r.appendsArgs && !r.messages.has(paramNode, argumentsNode) {
		return nil
	}
	isPiped := !r.in.StdinIsTerminal || r.stdin != nil
	if r.takesPipe && isPiped && len(r.args.words) == 0 {
		text, err := r.requireStdin()
		if errors.Is(err, ErrEmptyStdin) {
			return nil // an empty pipe is no input
		}
		r.arguments = []string{text}
		return err
	}
	for i, word := range r.args.words {
		if r.defaultUsage && word == "-" {
			text, err := r.requireStdin()
			if err != nil {
				return err
			}
			word = text
		}
		if i > 0 {
			r.arguments = append(r.arguments, " ")
		}
		r.arguments = append(r.arguments, word)
	}
	return nil
}

// message returns the pieces of a message, or nil if it is blank.
func (r *renderer) message(t template) ([]string, error) {
	pieces, err := r.appendNodes(nil, t.nodes)
	if err != nil || allBlank(pieces) {
		return nil, err
	}
	return pieces, nil
}

// appendNodes appends the text of each node to pieces.
func (r *renderer) appendNodes(pieces []string, nodes []node) ([]string, error) {
	for _, n := range nodes {
		value, err := r.value(n)
		if err != nil {
			return nil, err
		}
		for _, piece := range value {
			r.size += len(piece)
		}
		if r.size > maxPrompt {
			return nil, &Error{File: r.src.file, Msg: fmt.Sprintf("the prompt is larger than %d MiB, the limit", maxPrompt>>20)}
		}
		pieces = append(pieces, value...)
	}
	return pieces, nil
}

// value returns the text that n stands for, in pieces.
func (r *renderer) value(n node) ([]string, error) {
	switch n.kind {
	case argumentsNode:
		return r.arguments, nil
	case paramNode:
		if r.defaultUsage {
			return r.arguments, nil
		}
		return []string{r.args.values[n.text].String()}, nil
	case fileNode:
		return r.fileContents(n.text)
	case stdinNode:
		text, err := r.requireStdin()
		return []string{text}, err
	case envNode:
		if r.in.Env == nil {
			return nil, nil
		}
		text, err := r.in.Env(n.text)
		if err != nil {
			return nil, n.variableError(err)
		}
		return []string{text}, nil
	}
	return []string{n.text}, nil
}

// readStdin returns the text of standard input, which it reads only once.
func (r *renderer) readStdin() (string, error) {
	if r.stdin != nil {
		return *r.stdin, nil
	}
	if r.in.Stdin == nil {
		return "", nil
	}
	text, err := r.in.Stdin()
	if err != nil {
		return "", err
	}
	r.stdin = &text
	return text, nil
}

// requireStdin is like readStdin, but blank text is an error.
func (r *renderer) requireStdin() (string, error) {
	text, err := r.readStdin()
	if err == nil && isBlank(text) {
		return "", ErrEmptyStdin
	}
	return text, err
}

// fileContents returns the text of the files that a parameter names. If there
// are several, each stands under its name. A file that is not text is attached,
// and a note takes its place.
func (r *renderer) fileContents(key string) ([]string, error) {
	names := r.args.values[key].Words
	if len(names) == 0 && r.takesPipe && !r.in.StdinIsTerminal {
		names = []string{"-"}
	}
	var pieces []string
	allEmpty := true
	for i, name := range names {
		f, err := r.readFile(name)
		if err != nil {
			return nil, err
		}
		if strings.ContainsFunc(name, unicode.IsControl) {
			name = strconv.Quote(name)
		}
		text := f.Text
		if f.MediaType != "" {
			text = "[attached: " + name + "]"
		}
		allEmpty = allEmpty && isBlank(text)
		if len(names) == 1 {
			pieces = []string{text}
			break
		}
		if i > 0 {
			pieces = append(pieces, "\n")
		}
		pieces = append(pieces, "==> "+name+" <==\n", text)
		if text != "" && !strings.HasSuffix(text, "\n") {
			pieces = append(pieces, "\n")
		}
	}
	switch {
	case len(names) == 0 || !allEmpty:
		return pieces, nil
	case names[0] == "-":
		return nil, ErrEmptyStdin
	}
	return nil, &Error{File: names[0], Msg: fmt.Sprintf("the file is empty, so %s gives no input", key)}
}

// readFile reads and attaches each file once, however often it is named.
func (r *renderer) readFile(name string) (File, error) {
	if f, ok := r.files[name]; ok {
		return f, nil
	}
	stdinIsText := r.args.stdin != nil || r.in.File == nil
	if name == "-" && stdinIsText {
		text, err := r.readStdin()
		return File{Text: text}, err
	}
	if r.in.File == nil {
		return File{}, &Error{File: name, Msg: "cannot be read, because the script was given no access to files"}
	}
	f, err := r.in.File(name)
	if err != nil {
		return File{}, err
	}
	if f.MediaType != "" {
		r.attachments = append(r.attachments, f)
	}
	r.files[name] = f
	return f, nil
}

func allBlank(pieces []string) bool {
	return !slices.ContainsFunc(pieces, func(piece string) bool { return !isBlank(piece) })
}
