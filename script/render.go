package script

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aldrinleal/garrascript/docopt"
)

// maxPrompt bounds a script that repeats a large input many times over.
const maxPrompt = 256 << 20

// ErrEmptyStdin reports that the script needs stdin, which holds no text.
var ErrEmptyStdin = errors.New("stdin is empty")

// Args are a command line that matches a script's usage.
type Args struct {
	values docopt.Values
	words  []string
	stdin  *string // if set, it stands for standard input
}

// ParseArgs matches argv against the script's usage. Its errors are those of
// [docopt.Usage.Match].
func (s *Script) ParseArgs(argv []string) (Args, error) {
	if s.isLLM {
		return s.matchLLM(argv)
	}
	values, err := s.usage.Match(argv)
	return Args{values: values, words: withoutDashes(argv)}, err
}

// withoutDashes returns argv less the "--" that ends its options.
func withoutDashes(argv []string) []string {
	if i := slices.Index(argv, "--"); i >= 0 {
		return slices.Concat(argv[:i], argv[i+1:])
	}
	return argv
}

// ParseArgsWith is [Script.ParseArgs] with one more word, which can only be an
// argument, whatever it and argv hold.
func (s *Script) ParseArgsWith(argv []string, last string) (Args, error) {
	if s.isLLM {
		return Args{}, argErrorf("a template takes its values by name, so give them as JSON objects")
	}
	values, err := s.usage.MatchWith(argv, last)
	args := Args{values: values, words: slices.Concat(withoutDashes(argv), []string{last})}
	if s.defaultUsage && last == "-" {
		args.stdin = &last // so that the dash stands for itself
	}
	return args, err
}

// WithStdin returns a with text in the place of standard input.
func (a Args) WithStdin(text string) Args {
	a.stdin = &text
	return a
}

// ReadsStdin reports whether the script names {{stdin}}.
func (s *Script) ReadsStdin() bool { return s.messages.has(stdinSlot) }

// Input is what placeholders take from outside the command line.
type Input struct {
	// Stdin returns all of standard input. It is called at most once, and
	// only if the script asks for it.
	Stdin           func() (string, error)
	StdinIsTerminal bool
	// File reads a file that an argument names; "-" is stdin.
	File func(name string) (File, error)
	// Env returns a variable's value, or why a prompt may not hold it.
	Env func(name string) (string, error)
}

// A Prompt is a script's messages, filled in. Each is the concatenation of
// its pieces, so a large input is never copied. User is not blank; System is
// nil or not blank.
type Prompt struct {
	System, User []string
	Attachments  []File // of the user message
}

// Render fills in the script's placeholders. It returns the errors of
// in.Stdin and in.File as they are.
func (s *Script) Render(args Args, in Input) (*Prompt, error) {
	r := renderer{Script: s, args: args, in: in, stdin: args.stdin, read: make(map[string]File)}
	if err := r.gatherArguments(); err != nil {
		return nil, err
	}
	m := s.messages
	if s.plain && !allBlank(r.arguments) {
		m = messages{system: s.unsplit}
	}
	system, err := r.fill(m.system)
	if err != nil {
		return nil, err
	}
	user, err := r.fill(m.user)
	if err != nil {
		return nil, err
	}
	if s.appendsArgs && !allBlank(r.arguments) {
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

	arguments   []string // the command line as text, in pieces
	stdin       *string  // nil until it is read
	read        map[string]File
	attachments []File
	size        int
}

// gatherArguments joins the words of the command line. Under the default
// usage stdin takes the place of a dash, or of no words at all.
func (r *renderer) gatherArguments() error {
	if !r.appendsArgs && !r.messages.has(paramSlot) && !r.messages.has(argumentsSlot) {
		return nil
	}
	if r.takesPipe && len(r.args.words) == 0 && (!r.in.StdinIsTerminal || r.stdin != nil) {
		text, err := r.readStdin()
		if !errors.Is(err, ErrEmptyStdin) {
			r.arguments = []string{text}
			return err
		}
	}
	for i, word := range r.args.words {
		if r.defaultUsage && word == "-" {
			var err error
			if word, err = r.readStdin(); err != nil {
				return err
			}
		}
		if i > 0 {
			r.arguments = append(r.arguments, " ")
		}
		r.arguments = append(r.arguments, word)
	}
	return nil
}

func (r *renderer) readStdin() (string, error) {
	if r.stdin == nil {
		text, err := r.in.Stdin()
		if err != nil {
			return "", err
		}
		r.stdin = &text
	}
	if isBlank(*r.stdin) {
		return "", ErrEmptyStdin
	}
	return *r.stdin, nil
}

// fill returns the pieces of a message, or nil if it is blank.
func (r *renderer) fill(t template) ([]string, error) {
	var pieces []string
	for _, s := range t.slots {
		value, err := r.value(t, s)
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
	if allBlank(pieces) {
		return nil, nil
	}
	return pieces, nil
}

func (r *renderer) value(t template, s slot) ([]string, error) {
	switch s.kind {
	case argumentsSlot:
		return r.arguments, nil
	case paramSlot:
		if r.defaultUsage {
			return r.arguments, nil
		}
		return []string{r.args.values[s.text].String()}, nil
	case fileSlot:
		return r.files(s.text)
	case stdinSlot:
		text, err := r.readStdin()
		return []string{text}, err
	case envSlot:
		text, err := r.in.Env(s.text)
		if err != nil {
			return nil, r.src.envError(t, s, err)
		}
		return []string{text}, nil
	}
	return []string{s.text}, nil
}

func allBlank(pieces []string) bool {
	return !slices.ContainsFunc(pieces, func(piece string) bool { return !isBlank(piece) })
}

func (s *source) envError(t template, variable slot, err error) *Error {
	return s.errorf(s.locate(t.excerpt, int(variable.at)), "{{env.%s}}: %v", variable.text, err)
}
