// Package trust decides whether files of the working directory may start
// programs or redirect a key. A script from elsewhere, run inside a freshly
// cloned repository, must do neither unasked.
package trust

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/status"
)

// A File is configuration that the user did not name.
type File struct {
	Path string
	Text string // the contents that would take effect
	// Effects says what the file would do, a line each, or nothing if it is harmless.
	Effects func() ([]string, error)
}

// A Gate is the one place where trust is checked.
type Gate struct {
	Store    Store
	Script   string // the path of the script that is run; empty for none
	TrustAll bool
	// Ask puts a question to the user. It is false in asked if there is no terminal.
	Ask  func(question string) (yes, asked bool)
	Warn func(line string)
}

// Allows reports whether f takes effect. If not, the user has said to go on
// without it. With no decision and nobody to ask, it fails.
func (g *Gate) Allows(f File) (bool, error) {
	dir, err := files.WorkingDir()
	if err != nil {
		return false, err
	}
	if g.TrustAll || g.scriptVouches(dir, f) {
		return true, nil
	}
	if within, err := filepath.Rel(dir, f.Path); err == nil {
		f.Path = within
	}
	earlier, found := g.Store.find(dir, f.Path)
	if found && earlier.Contents == digest(f) {
		return earlier.Approved, nil
	}
	effects, err := f.Effects()
	if err != nil || len(effects) == 0 {
		return err == nil, err
	}
	state := "is not trusted"
	if found {
		state = "has changed since you decided on it"
	}
	yes, asked := g.Ask(fmt.Sprintf("%s %s. It would\n%sTrust it?", filepath.Join(dir, f.Path), state, List(effects)))
	if !asked {
		return false, status.Untrusted.Errorf("%s in %s %s", f.Path, dir, state).WithHint("%s", g.waysOut())
	}
	if err := g.Store.Decide(f, yes); err != nil {
		g.Warn(err.Error())
	}
	return yes, nil
}

func (g *Gate) waysOut() string {
	return "read it, then approve it with `" + strings.TrimSpace("grsc trust "+g.Script) +
		"`, or for one run with --trust (GRSC_TRUST=1); --no-mcp leaves .mcp.json unread"
}

// List lays out a file's effects, a line each.
func List(effects []string) string {
	var b strings.Builder
	for _, effect := range effects {
		b.WriteString("  " + effect + "\n")
	}
	return b.String()
}

// scriptVouches reports whether the script is the project's own, as a Makefile
// is. A hook under .git is the user's, and says nothing of the work tree.
func (g *Gate) scriptVouches(dir string, f File) bool {
	if g.Script == "" {
		return false
	}
	path := g.Script
	if !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path // Join would resolve .. before links
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	within, err := filepath.Rel(dir, path)
	isGit := func(name string) bool { return strings.EqualFold(name, ".git") }
	if err != nil || !filepath.IsLocal(within) || slices.ContainsFunc(strings.Split(path, string(filepath.Separator)), isGit) {
		return false
	}
	// In a shared folder someone else may have put the file, or a link to one.
	script, scriptErr := os.Stat(path)
	link, linkErr := os.Lstat(f.Path)
	target, targetErr := os.Stat(f.Path)
	return scriptErr == nil && linkErr == nil && targetErr == nil && ownedAlike(link, script) && ownedAlike(target, script)
}
