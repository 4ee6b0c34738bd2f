package casefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// New returns a case with no sections, headed by a comment of one line.
func New(comment string, env []Var, args []string) *Case {
	header := []headerLine{{text: "# " + comment}, {text: fmt.Sprint("format ", version)}, {}}
	return &Case{Env: env, Args: args, header: header}
}

// AddInput adds what reading path gives; "-" is stdin.
func (c *Case) AddInput(path, data string) {
	name := inputPrefix + path
	if path == "-" {
		name = "stdin"
	}
	if c.index(name) == len(c.Sections) {
		c.Sections = append(c.Sections, Section{Name: name, Data: data})
	}
}

// Input returns what the case holds for a file that an argument names.
func (c *Case) Input(path string) (data string, ok bool) {
	isIt := func(s Section) bool {
		kind, _ := classify(s.Name)
		return s.Name == inputPrefix+path || kind == fileKind && strings.TrimPrefix(s.Name, "./") == strings.TrimPrefix(path, "./")
	}
	if i := slices.IndexFunc(c.Sections, isIt); i >= 0 {
		return c.Sections[i].Data, true
	}
	return "", false
}

// AddExchange adds the next request, in full, and its reply.
func (c *Case) AddExchange(request string, reply Reply) {
	n := c.count(requestKind) + 1
	c.Sections = append(c.Sections,
		Section{Name: numbered(requestKind, n), Data: abbreviate(request, c.lastAdded)},
		Section{Name: numbered(replyKind, n), Data: reply.turn()})
	c.lastAdded = request
}

// AddResult adds the next result.
func (c *Case) AddResult(r Result) {
	n := c.count(resultKind) + 1
	c.Sections = append(c.Sections, Section{Name: numbered(resultKind, n), Data: r.String()})
}

func (c *Case) count(kind string) (n int) {
	for _, s := range c.Sections {
		if strings.HasPrefix(s.Name, kind) {
			n++
		}
	}
	return n
}

// turn spells a reply that is a model's turn.
func (r Reply) turn() string {
	var b strings.Builder
	for _, step := range r.Steps {
		label := string(step.Kind)
		if step.Kind == ToolCall {
			label += " " + quoteName(step.Tool)
		}
		formatText(&b, label, step.Text)
		if step.ID != "" {
			formatText(&b, "id", step.ID)
		}
	}
	if r.Finish != "" {
		b.WriteString("finish " + r.Finish + "\n")
	}
	if r.Model != "" {
		b.WriteString("model " + formatInline(r.Model) + "\n")
	}
	if u := r.Usage; u != nil {
		fmt.Fprintf(&b, "usage %d %d", u.PromptTokens, u.CompletionTokens)
		if u.Cost != nil {
			b.WriteString(" " + strconv.FormatFloat(*u.Cost, 'f', -1, 64))
		}
		b.WriteString("\n")
	}
	if f := r.Failure; f != nil {
		formatText(&b, "fail "+failureKinds[f.Kind], f.Msg)
	}
	return b.String()
}

// quoteName spells a tool's name, which a model may have made of anything, as one word.
func quoteName(name string) string {
	if name == formatInline(name) && !strings.ContainsAny(name, " \t") {
		return name
	}
	return strings.ReplaceAll(strconv.Quote(name), " ", `\x20`)
}
