package chat

// An Error is a provider's failure to produce a turn, after any retries.
type Error struct {
	Kind   Kind
	Status int    // the HTTP status, also one reported inside a 200; 0 if none
	Msg    string // whole and on one line; never holds the key
	Hint   string // the way out, in terms of a script's settings; "" if unknown
	Err    error  // the network's or the decoder's error, if any
}

func (e *Error) Error() string { return e.Msg }
func (e *Error) Unwrap() error { return e.Err }

// A Kind sorts errors by what a caller can do about them.
type Kind int

// The kinds of [Error].
const (
	Rejected    Kind = iota // the request is at fault
	BadKey                  // the key is missing or refused
	NoCredit                // the account's credit or quota is spent
	NoModel                 // the endpoint has no such model
	NoTools                 // the model refuses requests that offer tools
	RateLimited             // too many requests
	Unavailable             // the endpoint is down or overloaded, or its reply broke off
	Unsendable              // the endpoint is known not to take the request, so it was not sent
)
