package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// A program is a script that is ready to run, any number of times.
type program struct {
	session    *session
	script     *script.Script
	settings   *settings.Settings
	models     []string
	client     provider.Client
	needsTools bool
	argsSchema func() json.RawMessage

	tools []run.Tool // read and run
	note  string     // what the model is told of them
	uses  []*program
}

// newProgram adds a script to the session, for makeReady to finish.
func (s *session) newProgram(sc *script.Script, set *settings.Settings) (*program, error) {
	if set.Predicate && set.NoTools {
		return nil, status.Usage.Errorf("%s gives its verdict with the exit tool, which --no-tools takes away", sc.Name)
	}
	p := &program{
		session:    s,
		script:     sc,
		settings:   set,
		models:     set.Models,
		needsTools: sc.AsksFor("exit") || sc.AsksFor("write"),
		argsSchema: sync.OnceValue(sc.ArgsSchema),
	}
	s.programs = append(s.programs, p)
	return p, nil
}

// connect finds p's endpoint, model and key, and checks its requirements.
func (p *program) connect() error {
	s := p.session
	getenv := s.env.Get
	if s.player != nil {
		getenv = envOf(s.player.Case).Get
	}
	if p.models == nil {
		models, err := p.settings.Provider.Models(getenv)
		if err != nil {
			return err
		}
		p.models = settings.SplitList(models)
	}
	if s.player != nil && !p.settings.DryRun {
		return nil
	}
	endpoint, err := p.settings.Provider.Find(s.env)
	if err != nil {
		return err
	}
	keyErr := endpoint.LoadKey()
	s.guard(endpoint.Key)
	s.keysInUse.add(endpoint.Key)
	p.client = endpoint.Client(s.http)
	if p.settings.DryRun {
		return nil
	}
	return cmp.Or(p.checkRequirements(), keyErr)
}

func (p *program) checkRequirements() error {
	missing := p.script.Requires.Missing(script.Machine{
		GOOS:   runtime.GOOS,
		HasEnv: func(name string) bool { return p.session.env.Get(name) != "" },
		HasProgram: func(name string) bool {
			_, err := exec.LookPath(name)
			return err == nil
		},
	})
	if len(missing) > 0 {
		return status.Missing.Errorf("%s needs %s", p.script.Name, strings.Join(missing, ", "))
	}
	return nil
}

// loadUses loads the scripts that p uses. Each is loaded once, so
// scripts may use one another.
func (p *program) loadUses() error {
	if p.settings.NoTools {
		return nil
	}
	s := p.session
	for _, path := range p.settings.Use {
		path = p.script.Resolve(path)
		key := p.settings.Provider.Name + " " + path
		used, loaded := s.used[key]
		if !loaded {
			sc, err := script.Load(path)
			if err != nil {
				return fmt.Errorf("%s uses %w", p.script.Name, err)
			}
			set, err := settings.ResolveUsed(s.options, s.Env.Get, sc, p.settings)
			if err != nil {
				return err
			}
			if used, err = s.newProgram(sc, set); err != nil {
				return err
			}
			s.used[key] = used
		}
		if !slices.Contains(p.uses, used) {
			p.uses = append(p.uses, used)
		}
	}
	return checkNames(p.uses, usedPrefix)
}
