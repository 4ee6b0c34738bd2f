//go:build !linux

package child

// Adopt does nothing: only Linux lets a process adopt its orphans.
func Adopt() (sweep func()) { return func() {} }
