package live

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/mcptools"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/session"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/trust"
	"github.com/aldrinleal/garrascript/mcp"
)

// configure reads the MCP servers and the env files that may take effect.
func (w *world) configure() error {
	gate := &trust.Gate{
		Store:    trust.StoreIn(w.ConfigDir),
		Script:   w.Script,
		TrustAll: w.TrustAll,
		Ask:      w.ask,
		Warn:     w.Console.Warn,
	}
	if err := w.loadServers(gate); err != nil {
		return err
	}
	if err := w.loadEnv(gate); err != nil {
		return err
	}
	return w.checkProviderIsMeant()
}

// loadServers keeps the servers whose tools may be offered, unexpanded.
func (w *world) loadServers(gate *trust.Gate) error {
	set := w.Settings
	if !set.WantsServers() {
		return nil
	}
	config, err := trust.ReadMCPConfig(set.MCPConfig)
	if config == nil || err != nil {
		return err
	}
	wanted := mcptools.Patterns(set.Tools).CanMatch
	if set.MCPConfig == "" || !w.Typed(set.MCPConfig) {
		allowed, err := w.allows(gate, config.Subject(wanted))
		if !allowed {
			return err
		}
	}
	servers, err := config.Servers()
	w.servers = slices.DeleteFunc(servers, func(server mcp.ServerConfig) bool { return !wanted(server.Name) })
	return err
}

// loadEnv starts from the env files that the user chose. It lets each other one
// in if it changes nothing that needs trust, or is trusted.
func (w *world) loadEnv(gate *trust.Gate) error {
	var all []*environ.File
	admitted := make(map[*environ.File]bool)
	for _, path := range w.Settings.EnvFiles {
		f, err := environ.Load(path)
		if err != nil {
			return err
		}
		all, admitted[f] = append(all, f), w.Typed(path)
	}
	own, err := environ.LoadUsers(w.ConfigDir)
	if err != nil {
		return err
	}
	if own != nil {
		all, admitted[own] = append(all, own), true
	}
	current := func() environ.Env {
		files := slices.DeleteFunc(slices.Clone(all), func(f *environ.File) bool { return !admitted[f] })
		return environ.Env{Real: w.Env, Files: files}
	}

	variables := trust.ServerVariables(w.servers)
	for _, f := range all {
		without := current()
		admitted[f] = true
		if !w.needsTrust(without, current(), variables) {
			continue
		}
		admitted[f], err = w.allows(gate, trust.EnvSubject(f, variables))
		if err != nil {
			return err
		}
	}
	w.env = current()
	return nil
}

// needsTrust reports whether the step from one environment to another sends a
// program's key elsewhere, or supplies one of the servers' variables.
func (w *world) needsTrust(before, after environ.Env, serverVariables []string) bool {
	reroutes := func(p *session.Program) bool {
		return p.Settings.Provider.Route(after) != p.Settings.Provider.Route(before)
	}
	supplies := func(name string) bool { return after.Lookup(name).File != before.Lookup(name).File }
	return slices.ContainsFunc(w.programs, reroutes) || slices.ContainsFunc(serverVariables, supplies)
}

// checkProviderIsMeant keeps prompts from the default provider where the
// user's env file, which sets no option, tries to name another.
func (w *world) checkProviderIsMeant() error {
	v := w.env.Lookup("GRSC_PROVIDER")
	namesAnother := v.File != "" && v.Value != "" && !strings.EqualFold(v.Value, provider.Default)
	usesDefault := w.Settings.User.Options["provider"] == nil && w.Settings.Provider.Name == provider.Default
	if !namesAnother || !usesDefault || !w.Typed(v.File) {
		return nil
	}
	return status.BadInput.Errorf("%s sets %s, but an env file sets no option", v.File, v.Name).
		WithHint("set it in the environment, or give --provider")
}

func (w *world) allows(gate *trust.Gate, f trust.File) (bool, error) {
	allowed, err := gate.Allows(f)
	if !allowed && err == nil {
		w.Console.Detail("going on without " + f.Path + ", as you decided")
	}
	return allowed, err
}
