package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/mcptools"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/trust"
	"github.com/aldrinleal/garrascript/mcp"
)

// configure sets the session's variables and servers. Whatever comes from the
// working directory passes the gate here, before anything is started or sent.
func (s *session) configure() (err error) {
	gate := &trust.Gate{
		Store:    trust.StoreIn(s.ConfigDir),
		TrustAll: s.settings.Trust || s.settings.DryRun || s.player != nil, // the last two start and send nothing
		Ask:      s.ask,
		Warn:     s.console.Warn,
	}
	if s.called != nil {
		gate.Script = s.called.Path
	}
	if s.servers, err = s.loadServers(gate); err != nil {
		return err
	}
	return s.loadEnv(gate)
}

// loadServers returns the servers whose tools may be offered, unexpanded.
func (s *session) loadServers(gate *trust.Gate) ([]mcp.ServerConfig, error) {
	set := s.settings
	if s.player != nil || set.NoMCP || set.NoTools || set.Tools != nil && len(set.Tools) == 0 {
		return nil, nil
	}
	config, err := readMCPConfig(set.MCPConfig)
	if config == nil || err != nil {
		return nil, err
	}
	wanted := mcptools.Patterns(set.Tools).CanMatch
	if set.MCPConfig == "" || !s.typed(set.MCPConfig) {
		if ok, err := s.allows(gate, config.subject(wanted)); !ok {
			return nil, err
		}
	}
	servers, err := config.servers()
	return slices.DeleteFunc(servers, func(server mcp.ServerConfig) bool { return !wanted(server.Name) }), err
}

// loadEnv starts from the env files that the user chose, and lets each other
// one in if it changes nothing that needs trust, or is trusted.
func (s *session) loadEnv(gate *trust.Gate) error {
	var files []*environ.File
	admitted := make(map[*environ.File]bool)
	for _, path := range s.settings.EnvFiles {
		f, err := environ.Load(s.locate(path))
		if s.player != nil && errors.Is(err, fs.ErrNotExist) {
			continue // it holds the key, so it is not where tests run
		} else if err != nil {
			return err
		}
		files, admitted[f] = append(files, f), s.typed(path)
	}
	if path := filepath.Join(s.ConfigDir, "grsc", "env"); s.ConfigDir != "" && exists(path) {
		f, err := environ.Load(path)
		if err != nil {
			return err
		}
		files, admitted[f] = append(files, f), true
	}
	current := func() environ.Env {
		return environ.Env{Real: s.Env, Files: slices.DeleteFunc(slices.Clone(files), func(f *environ.File) bool { return !admitted[f] })}
	}
	variables := serverVariables(s.servers)
	for _, f := range files {
		without := current()
		admitted[f] = true
		with := current()
		changes := func(name string) bool { return with.Lookup(name).File != without.Lookup(name).File }
		reroutes := func(p *program) bool { return p.settings.Provider.Route(with) != p.settings.Provider.Route(without) }
		if slices.ContainsFunc(s.programs, reroutes) || slices.ContainsFunc(variables, changes) {
			var err error
			if admitted[f], err = s.allows(gate, envSubject(f, variables)); err != nil {
				return err
			}
		}
	}
	s.env = current()
	if len(s.env.Files) > 0 { // the real environment's keys are guarded from the start
		s.guard(provider.Keys(s.env)...)
	}
	return s.checkProviderIsMeant()
}

// checkProviderIsMeant keeps prompts from the default provider where the
// user's env file, which sets no option, tries to name another.
func (s *session) checkProviderIsMeant() error {
	v := s.env.Lookup("GRSC_PROVIDER")
	if v.File == "" || !s.typed(v.File) || v.Value == "" || s.options["provider"] != nil || s.settings.Provider.Name != provider.Default || strings.EqualFold(v.Value, provider.Default) {
		return nil
	}
	return status.BadInput.Errorf("%s sets %s, but an env file sets no option", v.File, v.Name).
		WithHint("set it in the environment, or give --provider")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *session) allows(gate *trust.Gate, f trust.File) (bool, error) {
	ok, err := gate.Allows(f)
	if !ok && err == nil {
		s.console.Detail("going on without " + f.Path + ", as you decided")
	}
	return ok, err
}

// typed reports whether the user chose the file that an option names. A
// relative path in a shebang means whatever lies where the script is run.
func (s *session) typed(path string) bool {
	if s.called == nil {
		return true
	}
	shebang := s.called.Shebang
	// env -S could have made any path of quotes, escapes or variables.
	mayName := strings.Contains(shebang, path) || strings.ContainsAny(shebang, `"'\$`)
	return filepath.IsAbs(path) && !strings.Contains(shebang, "PWD") || !mayName || !s.mayBeExecuted(s.called)
}

func serverVariables(servers []mcp.ServerConfig) []string {
	var names []string
	for _, server := range servers {
		names = append(names, server.Variables()...)
	}
	return names
}

// expandServers fills in the servers' variables, whose values may be secrets.
func (s *session) expandServers() error {
	for i, server := range s.servers {
		var err error
		s.servers[i], err = server.Expand(func(name string) (string, bool) {
			v := s.env.Lookup(name)
			if mayBeSecret(v) {
				s.console.Hide(v.Value)
			}
			return v.Value, v.Set
		})
		if unset := (*mcp.UnsetError)(nil); errors.As(err, &unset) {
			return status.Missing.Errorf("MCP server %s needs the variable %s", server.Name, strings.Join(unset.Names, " and "))
		} else if err != nil {
			return status.BadInput.Errorf("MCP server %s: %w", server.Name, err)
		}
	}
	s.servers = slices.DeleteFunc(s.servers, func(server mcp.ServerConfig) bool { return server.Transport != mcp.Stdio && server.URL == "" })
	return nil
}

func mayBeSecret(v environ.Var) bool {
	return v.Value != "false" && !slices.Contains([]string{"HOME", "PWD", "PATH", "USER", "TMPDIR"}, v.Name)
}
