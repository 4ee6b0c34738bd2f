package run

import (
	"errors"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// WithStatus gives a provider's failure its status. It returns any other error as it is.
func WithStatus(err error) error {
	var (
		known   *status.Error
		refusal *chat.Error
	)
	switch {
	case errors.As(err, &known) || !errors.As(err, &refusal):
		return err
	case refusal.Kind == chat.Unsendable:
		return &status.Error{Code: status.BadInput, Err: err, Hint: refusal.Hint}
	}
	return &status.Error{Code: status.Unavailable, Err: err, Hint: refusal.Hint}
}
