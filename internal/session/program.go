package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/jsonschema"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/internal/tools"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
	"github.com/aldrinleal/garrascript/yamlfm"
)

// A Program is a script with its settings. Once [Open] has returned it does not
// change, and any number of runs may share it.
type Program struct {
	Script   *script.Script
	Settings *settings.Settings
	// Models are the names of the models to try, in order. They are known from
	// the time of [World.Connect].
	Models []string

	schema     *run.Schema
	folder     tools.Folder
	needsTools bool
	argsSchema func() json.RawMessage
	routeHash  func() string
	uses       []*Program

	session  *Session
	modelFor Models
	tools    []run.Tool
	note     string // what the model is told of the tools
}

// NewProgram returns a script as a program, for [Open] to make ready.
func NewProgram(sc *script.Script, set *settings.Settings) (*Program, error) {
	schema, err := CompileSchema(sc, set)
	if err != nil {
		return nil, err
	}
	p := &Program{
		Script:     sc,
		Settings:   set,
		schema:     schema,
		needsTools: sc.AsksFor("exit") || sc.AsksFor("write"),
		argsSchema: sync.OnceValue(sc.ArgsSchema),
	}
	p.routeHash = sync.OnceValue(p.hashRoute)
	if sc.HasFolder() {
		p.folder = tools.Survey(sc.Dir(), filepath.Base(sc.Path))
	}
	return p, nil
}

// WantsPrograms reports whether p is a skill that expects to run programs.
func (p *Program) WantsPrograms() bool { return p.folder.HasScripts || p.Script.WantsPrograms }

// NewBudget returns a budget with p's cost limits.
func (p *Program) NewBudget() *run.Budget {
	return &run.Budget{Max: p.Settings.MaxCost, Cap: p.Settings.CostCap}
}

// connect finds p's models, and what answers for them.
func (p *Program) connect(s *Session) error {
	p.session, p.Models = s, p.Settings.Models
	if p.Models == nil {
		names, err := p.Settings.Provider.Models(s.world.Env.Get)
		if err != nil {
			return err
		}
		p.Models = settings.SplitList(names)
	}
	var err error
	p.modelFor, err = s.world.Connect(p)
	return err
}

// addTools gives p its tools, and a note that tells the model what it has.
func (p *Program) addTools() {
	var notes []string
	if !p.Settings.NoTools {
		if dir := p.Script.Dir(); p.folder.HasFiles {
			p.tools = append(p.tools, tools.Read(dir))
			notes = append(notes, "This skill's folder is "+dir+". The read tool reads and lists its files, and nothing outside it.")
		}
		p.tools = append(p.tools, p.session.world.Tools(p)...)
	}
	canRun := slices.ContainsFunc(p.tools, func(t run.Tool) bool { return t.Name == "run" })
	switch {
	case canRun && p.folder.HasFiles:
		notes = append(notes, "The run tool starts in the user's working directory, so give it the skill's files by their full paths.")
	case !canRun && p.WantsPrograms():
		notes = append(notes, "You cannot run programs here. If the task needs one, say so, and do not make up its output.")
	}
	p.note = strings.Join(notes, "\n")
}

// Describe returns p as a tool for a model or a remote client.
func (p *Program) Describe(prefix string) chat.Tool {
	return chat.Tool{
		Name:        toolName(prefix, p.Script),
		Description: cmp.Or(p.Script.Description, p.Script.Help),
		Schema:      p.argsSchema(),
	}
}

func toolName(prefix string, sc *script.Script) string {
	name := run.PortableName(prefix + cmp.Or(sc.Name, "script"))
	return name[:min(len(name), run.MaxName)]
}

// CheckNames fails if two of the scripts would be tools of one name.
func CheckNames(prefix string, scripts []*script.Script) error {
	paths := make(map[string]string)
	for _, sc := range scripts {
		name := toolName(prefix, sc)
		if other, taken := paths[name]; taken {
			return status.BadInput.Errorf("%s and %s would both be the tool %s", other, sc.Path, name).WithHint("rename one")
		}
		paths[name] = sc.Path
	}
	return nil
}

// CompileSchema reads and compiles the schema that set names. It returns nil
// if there is none.
func CompileSchema(sc *script.Script, set *settings.Settings) (*run.Schema, error) {
	setting := set.Schema
	if setting == nil {
		return nil, nil
	}
	text, file, err := schemaText(sc, setting.Value)
	if err != nil {
		return nil, setting.Errorf("schema: %v", err)
	}
	compiled, err := jsonschema.Compile(text)
	switch {
	case err != nil && file != "":
		return nil, setting.Errorf("schema: %s: %v", file, err)
	case err != nil:
		return nil, setting.Errorf("schema: %v", err)
	}
	format := chat.Format{Schema: jsonscan.Compact(slices.Clone(text)), Strict: compiled.Strict()}
	return &run.Schema{Format: format, Validate: compiled.Validate}, nil
}

// anyValue is what `schema: json` stands for. The json_object format of
// providers would rule out arrays.
const anyValue = `{"type":["object","array","string","number","boolean","null"]}`

// schemaText returns the schema that n gives as JSON, and the file that it names, if any.
func schemaText(sc *script.Script, n *yamlfm.Node) (text []byte, file string, err error) {
	switch {
	case n.Kind == yamlfm.Mapping:
		text, err = n.MarshalJSON()
		return text, "", err
	case n.Kind != yamlfm.String:
		return nil, "", errors.New("expected a JSON Schema, the path of one, or json")
	case strings.EqualFold(n.Text, "json"):
		return []byte(anyValue), "", nil
	case strings.HasPrefix(strings.TrimSpace(n.Text), "{"):
		return []byte(n.Text), "", nil
	}
	text, err = readSchema(sc.Resolve(n.Text))
	return text, n.Text, err
}

// readSchema reads a JSON or YAML file as JSON.
func readSchema(path string) ([]byte, error) {
	text, err := files.ReadText(path, script.MaxSize)
	if err != nil {
		return nil, err
	}
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".yaml" && ext != ".yml" {
		return []byte(text), nil
	}
	n, err := yamlfm.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return n.MarshalJSON()
}
