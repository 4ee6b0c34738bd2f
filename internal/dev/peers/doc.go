// Package peers tests the built grsc against real programs on loopback. Its
// tests need what .ci/install-peers installs, so they have a build tag:
//
//	go test -count=1 -tags peers ./internal/dev/peers
package peers
