package exchange

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	maxCause = 400 // runes of a server's words that an error repeats
	// A shorter key is a placeholder, and hiding it would garble the message.
	minSecret = 4
)

// A failure is why one attempt failed.
type failure struct {
	kind   chat.Kind
	status int
	what   string // what the host did, to follow its name
	cause  string // outside text, which may hold anything
	hint   string
	err    error
	retry  bool
	after  time.Duration // the wait that the server asks for
}

func (f *failure) Error() string { return f.what }

// GaveUp is the error for a reply that ends with a finish reason that is
// not known to be good. It is tried again if the reason is a passing one.
func GaveUp(reason string, passing bool) error {
	return &failure{kind: chat.Unavailable, what: "gave up on its reply", cause: "finish reason " + reason, retry: passing}
}

// Malformed is the error for a reply that cannot be decoded.
func Malformed(err error) error {
	if err == io.ErrUnexpectedEOF {
		return brokeOff(err)
	}
	return &failure{kind: chat.Unavailable, what: "sent a reply that cannot be read", cause: err.Error(), err: err}
}

func brokeOff(err error) *failure {
	f := &failure{kind: chat.Unavailable, what: "broke off its reply before the end", err: err, retry: true}
	if err != io.EOF && err != io.ErrUnexpectedEOF {
		f.cause = err.Error()
	}
	return f
}

func tooLarge() error {
	return &failure{kind: chat.Unavailable, what: fmt.Sprintf("sent a reply larger than the limit of %d MiB", maxReply>>20)}
}

// asFailure takes an error that is not yet a failure to come from reading.
func asFailure(err error) *failure {
	if f := (*failure)(nil); errors.As(err, &f) {
		return f
	}
	return brokeOff(err)
}

// report words f for the caller, with note at the end.
func (e *Endpoint) report(f *failure, note string) error {
	msg := e.URL.Host + " " + f.what
	if cause := oneLine(e.redact(f.cause)); cause != "" {
		msg += ": " + cause
	}
	return &chat.Error{Kind: f.kind, Status: f.status, Msg: msg + note, Hint: f.hint, Err: f.err}
}

// redact hides the key and the URL's secrets, which a server may echo.
func (e *Endpoint) redact(text string) string {
	key := strings.TrimSpace(e.Key)
	password, _ := e.URL.User.Password()
	secrets := []string{key, url.QueryEscape(key), strings.ReplaceAll(key, "/", `\/`), e.URL.RawQuery, password, e.URL.User.Username()}
	for _, values := range e.URL.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

// oneLine shortens text, and makes one space of each run of unprintables.
func oneLine(text string) string {
	var line []rune
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if line != nil {
			line = append(line, ' ')
		}
		for _, r := range word {
			if len(line) >= maxCause {
				return string(line) + "..."
			}
			line = append(line, r)
		}
	}
	return string(line)
}
