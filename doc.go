// Package garrascript holds the tests that span the repository. The command is
// in cmd/grsc.
package garrascript
