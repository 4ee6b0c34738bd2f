package cli

import (
	"errors"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// withStatus gives the errors of the public packages their status.
func withStatus(err error) error {
	var (
		known   *status.Error
		mistake *script.Error
	)
	switch {
	case errors.As(err, &known):
		return err
	case errors.As(err, &mistake):
		return &status.Error{Code: status.BadInput, Err: err, Hint: mistake.Hint}
	case errors.Is(err, script.ErrEmptyStdin):
		return status.BadInput.Errorf("%w", err).WithHint("the script needs some text there, from a pipe or a redirected file")
	}
	return run.WithStatus(err)
}
