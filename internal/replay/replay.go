// Package replay records a run as a case, and answers a run from one. A
// [Recorder] wraps the supplier of a session and a [Player] takes its place, so
// the loop, its output and its status are always the real ones.
package replay

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/session"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// maxCase leaves room for the largest input, quoted, beside its request.
const maxCase = 512 << 20

// Load reads the case at path.
func Load(path string) (*casefile.Case, error) {
	text, err := files.ReadText(path, maxCase)
	if err != nil {
		return nil, err
	}
	c, err := casefile.Parse(path, []byte(text))
	if err != nil {
		return nil, status.BadInput.Errorf("%w", err)
	}
	return c, nil
}

// Save writes a case to path.
func Save(path string, c *casefile.Case) error {
	if err := files.Replace(path, c.Format(), 0o644); err != nil {
		return status.BadOutput.Errorf("%s cannot be written: %w", path, err)
	}
	return nil
}

// EnvOf returns the variables that a case sets.
func EnvOf(c *casefile.Case) environ.Real {
	var env environ.Real
	for _, v := range c.Env {
		if !v.Unset {
			env = append(env, v.Name+"="+v.Value)
		}
	}
	return env
}

// modelFunc makes a function a [chat.Model].
type modelFunc func(context.Context, *chat.Request, chat.Listener) (*chat.Turn, error)

func (f modelFunc) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	return f(ctx, req, on)
}

// A formatter writes the requests of one run as a case holds them.
type formatter struct {
	placeholders *placeholders
	filled       []chat.Message // the prompt that the model gets
	portable     []chat.Message // the same, with each {{env.X}} left as it is written
}

// formatter returns the formatter for a run, and learns the values that differ
// between machines: those of the script's variables, and its folder.
func (ps *placeholders) formatter(prompt *session.Prompt, env environ.Env) (*formatter, error) {
	sc := prompt.Program.Script
	for _, name := range slices.Concat(sc.Requires.Env, sc.Variables()) {
		// A value that the script spells out is there on any machine.
		if value := env.Get(name); !sc.Contains(value) {
			ps.addVariable(name, value)
		}
	}
	portable, err := prompt.Render(func(name string) (string, error) { return placeholderOf(name), nil })
	if err != nil {
		return nil, err
	}
	namesFolder := slices.ContainsFunc(portable, func(m chat.Message) bool { return slices.Contains(m.Text, sc.Dir()) })
	if sc.HasFolder() || namesFolder {
		ps.add("{baseDir:"+sc.Name+"}", sc.Dir())
	}
	return &formatter{ps, prompt.Messages, portable}, nil
}

// format returns req as a request section holds it. The settings have the names
// that they have for a plain OpenAI-compatible endpoint, whoever is asked.
func (f *formatter) format(req *chat.Request) string {
	out := casefile.Request{Model: req.Model, Settings: settingsOf(req)}
	for _, tool := range req.Tools {
		out.Tools = append(out.Tools, tool.Name)
	}
	for _, m := range f.withPortablePrompt(req.Messages) {
		m.Text = chat.Text{f.placeholders.hide(m.Text.String())}
		m.Calls = slices.Clone(m.Calls)
		for i, call := range m.Calls {
			m.Calls[i].Arguments = f.placeholders.hide(call.Arguments)
		}
		out.Messages = append(out.Messages, m)
	}
	return out.String()
}

// withPortablePrompt returns a request's messages with the portable prompt in
// the place of the filled one. The loop's instructions stay after the system text.
func (f *formatter) withPortablePrompt(messages []chat.Message) []chat.Message {
	sent, messages := splitSystem(messages)
	filled, _ := splitSystem(f.filled)
	system, user := splitSystem(f.portable)
	instructions := strings.TrimPrefix(sent[len(filled):].String(), "\n\n")
	if len(system) > 0 && instructions != "" {
		instructions = "\n\n" + instructions
	}
	messages = slices.Concat(user, messages[1:])
	if text := system.String() + instructions; text != "" {
		messages = slices.Insert(messages, 0, chat.Message{Role: chat.System, Text: chat.Text{text}})
	}
	return messages
}

// splitSystem returns the system text, if there is one, and the other messages.
func splitSystem(messages []chat.Message) (chat.Text, []chat.Message) {
	if len(messages) == 0 || messages[0].Role != chat.System {
		return nil, messages
	}
	return messages[0].Text, messages[1:]
}

func settingsOf(req *chat.Request) []casefile.Field {
	values := make(map[string]string)
	if f := req.Format; f != nil {
		values["response_format"] = `{"type":"json_schema","json_schema":{"name":"answer","strict":` + strconv.FormatBool(f.Strict) + `,"schema":` + string(f.Schema) + "}}"
	}
	if len(req.Extra) > 0 {
		s := jsonscan.New(req.Extra)
		for key := range s.Object() {
			values[string(key)] = string(s.Raw())
		}
	}
	if req.Temperature != nil {
		values["temperature"] = strconv.FormatFloat(*req.Temperature, 'g', -1, 64)
	}
	if req.MaxTokens != 0 {
		values["max_tokens"] = strconv.Itoa(req.MaxTokens)
	}
	if effort := req.Reasoning.Effort; effort != "" {
		values["reasoning_effort"] = strconv.Quote(effort)
	}
	if budget := req.Reasoning.MaxTokens; budget != 0 {
		values["reasoning"] = `{"max_tokens":` + strconv.Itoa(budget) + "}"
	}
	var fields []casefile.Field
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, casefile.Field{Name: name, Value: values[name]})
	}
	return fields
}
