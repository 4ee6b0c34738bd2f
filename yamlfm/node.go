// Package yamlfm reads the YAML found in script settings and skill front
// matter: block and flow collections, every scalar style and comments, typed
// by the core schema of YAML 1.2.
//
// Anchors, aliases, tags, complex keys, directives and further documents are
// errors. [Parse] never guesses: a document it accepts means what it means to
// a full parser. [ParseLoose] salvages front matter that is not valid YAML.
package yamlfm

// A Kind is the type of a [Node].
type Kind int

// The kinds of the core schema.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	Sequence
	Mapping
)

// String returns words that fit a message, such as "a list".
func (k Kind) String() string {
	return [...]string{
		Null:     "nothing",
		Bool:     "a boolean",
		Int:      "a whole number",
		Float:    "a decimal number",
		String:   "text",
		Sequence: "a list",
		Mapping:  "a map",
	}[k]
}

// A Node is a value in a document.
type Node struct {
	Kind    Kind
	Offset  int     // in bytes, where the value starts in the source
	Text    string  // a String's value; any other scalar as written
	Items   []*Node // of a Sequence
	Entries []Entry // of a Mapping, in order
}

// An Entry is a key of a mapping, with its value.
type Entry struct {
	Key    string // the key's Text: 1 and "1" are the same key
	Offset int    // in bytes, where the key starts in the source
	Value  *Node

	// Err and Source are set only by [ParseLoose], on an entry that it could
	// not read. Value is then a String holding the rest of the first line,
	// less any pair of quotes around it.
	Err    *Error
	Source string // the entry's whole text, key included
}

// An Error is a mistake in the source, or YAML that this package refuses.
type Error struct {
	Offset int    // in bytes
	Msg    string // holds no position
}

func (e *Error) Error() string { return e.Msg }

// Get returns the value of key, or nil if n is nil, is not a mapping or lacks
// the key. Where [ParseLoose] kept a repeated key, the last one counts.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i := len(n.Entries) - 1; i >= 0; i-- {
		if n.Entries[i].Key == key {
			return n.Entries[i].Value
		}
	}
	return nil
}

// IsTrue reports whether n is the boolean true. A nil node is not.
func (n *Node) IsTrue() bool {
	return n != nil && n.Kind == Bool && (n.Text == "true" || n.Text == "True" || n.Text == "TRUE")
}

func (n *Node) isCollection() bool { return n.Kind == Sequence || n.Kind == Mapping }
