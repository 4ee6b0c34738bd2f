package live

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/sandbox"
	"github.com/aldrinleal/garrascript/internal/session"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/tools"
	"github.com/aldrinleal/garrascript/internal/trust"
)

// runTool returns the run tool, if the user has granted a command or a sandbox,
// or can be asked about each command.
func (w *world) runTool(p *session.Program) []run.Tool {
	commands := tools.Commands{
		Grants:      tools.ParseGrants(w.Settings.Allow),
		Skill:       p.Folder(),
		BeforeStart: w.OwnChildren,
		Running:     &w.commands,
	}
	if p.WantsPrograms() && w.Attended && w.Console.CanAsk(w.OpenTerminal) {
		commands.Ask = w.ask
	}
	if len(commands.Grants) == 0 && commands.Ask == nil && w.confinement == nil {
		return nil
	}
	required := p.Script.Requires.Env
	commands.Environ = w.commandEnviron(required)
	if w.confinement != nil {
		commands.Confined = w.confinementOf(p)
		commands.Environ = slices.DeleteFunc(commands.Environ, func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return name != "PATH" && !slices.Contains(required, name)
		})
	}
	return []run.Tool{commands.Tool()}
}

// openSandbox fails if the user wants a sandbox that this machine cannot give.
func (w *world) openSandbox() error {
	set := w.Settings
	hasTools := slices.ContainsFunc(w.programs, func(p *session.Program) bool { return !p.Settings.NoTools })
	if set.Sandbox == settings.NoSandbox || !hasTools {
		return nil
	}
	grants, err := files.Dir("").Grants(set.Read, set.Write)
	if err != nil {
		return err
	}
	c := &tools.Confinement{Read: set.Read, Write: set.Write, Net: set.Sandbox == settings.SandboxNet}
	for _, grant := range grants {
		if grant.Write {
			c.Access.Write = append(c.Access.Write, grant.Path)
		} else {
			c.Access.Read = append(c.Access.Read, grant.Path)
		}
	}
	c.Access.Withheld = w.withheldPaths()
	w.OwnChildren()
	if c.Sandbox, err = sandbox.Open(w.Env, c.Net); err != nil {
		return status.Missing.Errorf("--sandbox cannot confine commands here: %w", err).
			WithHint("without --sandbox, --read and --write still give the file tools, and --allow runs commands unconfined")
	}
	w.confinement = c
	return nil
}

// confinementOf adds p's own files, if it is a skill, to what the user has granted.
func (w *world) confinementOf(p *session.Program) *tools.Confinement {
	c := *w.confinement
	c.Access.Bundled = p.Folder().Parts()
	if p.Script.HasFolder() {
		c.Access.Read = append(slices.Clip(c.Access.Read), filepath.Join(p.Script.Dir(), filepath.Base(p.Script.Path)))
	}
	return &c
}

// withheldPaths returns the files that hold the run's secrets, or that decide
// what a later run does.
func (w *world) withheldPaths() []string {
	paths := slices.Concat(w.Withheld, w.Settings.EnvFiles, []string{w.Settings.Cache})
	for _, p := range w.programs {
		paths = append(paths, p.Script.Path)
	}
	for _, f := range w.envFiles {
		paths = append(paths, f.Path)
	}
	for _, dir := range []string{w.ConfigDir, w.CacheDir} {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, "grsc"))
		}
	}
	if w.UserFile != nil {
		paths = append(paths, w.UserFile.Path) // it may be a link
	}
	for name, value := range w.env.All() {
		if provider.IsKeyFile(w.env, name) {
			paths = append(paths, value)
		}
	}
	servers := cmp.Or(w.Settings.MCPConfig, trust.DefaultMCPConfig)
	if _, err := os.Lstat(servers); err == nil {
		paths = append(paths, servers)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// childEnviron is the real environment without what is grsc's alone.
func (w *world) childEnviron() environ.Real {
	return slices.DeleteFunc(slices.Clone(w.Env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return provider.IsKey(w.env, name) || provider.IsKeyFile(w.env, name) || w.Secrets.HoldsKey(value) || isOwnVariable(name)
	})
}

// commandEnviron is a child's environment plus the variables that a skill
// requires, which may hold any key but one that the session uses.
func (w *world) commandEnviron(required []string) []string {
	vars := w.childEnviron()
	for _, name := range required {
		value := w.env.Get(name)
		_, inherited := vars.Lookup(name)
		isProviders := slices.ContainsFunc(w.programs, func(p *session.Program) bool { return p.Settings.Provider.Owns(name) })
		withheld := isProviders || w.keysInUse.HoldsKey(value) || isOwnVariable(name)
		if !inherited && !withheld {
			vars = append(vars, name+"="+value)
		}
	}
	return vars
}

func isOwnVariable(name string) bool {
	return strings.HasPrefix(strings.ToUpper(name), "GRSC_") || name == "_"
}
