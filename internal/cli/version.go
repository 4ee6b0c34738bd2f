package cli

import "runtime/debug"

// version returns the module's version as the go command recorded it: a tag, a
// pseudo-version that names the commit, or "(devel)" if it saw no repository.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
