package cli

import (
	"github.com/aldrinleal/garrascript/internal/console"
	"github.com/aldrinleal/garrascript/internal/replay"
	"github.com/aldrinleal/garrascript/internal/run"
)

// A host is all that a session knows of the command that it works for.
type host struct {
	Process
	console *console.Console
	keys    keyring                  // of every provider
	locate  func(path string) string // finds a file that the command line names

	tape     replay.Tape // the recorder or the player, if there is one
	recorder *replay.Recorder
	player   *replay.Player
}

// report returns the outcome of a run that ended with code or err, with no
// secret in its error.
func (h *host) report(account *run.Account, code int, err error) run.Report {
	report := account.Report(code, err)
	report.Error = h.console.Redact(report.Error)
	return report
}
