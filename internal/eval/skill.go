package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// SuitePath returns where a skill keeps its cases.
func SuitePath(skill *script.Script) string {
	return filepath.Join(filepath.Dir(skill.Path), "evals", "evals.json")
}

const suiteShape = `it should look like {"evals": [{"prompt": "...", "expected_output": "...", "assertions": ["..."]}]}`

// IsSuite reports whether a file of cases is one JSON document, as evals.json is,
// and not rows.
func IsSuite(name, text string) bool {
	root, err := jsonscan.Parse([]byte(text))
	if err == nil && root.Get("evals") != nil {
		return true
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	startsWithRow := strings.HasPrefix(firstLine, "{") && jsonscan.Valid([]byte(firstLine))
	return strings.EqualFold(filepath.Ext(name), ".json") && !startsWithRow
}

// ReadSuite returns the cases of an evals.json for a skill. Keys that it does not
// know mean nothing, as such files have many.
func ReadSuite(name, text string, skill *script.Script) ([]Case, error) {
	root, err := jsonscan.Parse([]byte(text))
	var mistake *jsonscan.SyntaxError
	switch {
	case errors.As(err, &mistake):
		return nil, status.BadInput.Errorf("%s:%d: not valid JSON: %w", name, 1+strings.Count(text[:mistake.Offset], "\n"), err)
	case len(root.Get("evals").Items()) == 0:
		return nil, status.BadInput.Errorf("%s has no list of cases under the key evals", name).WithHint("%s", suiteShape)
	case !skill.IsOpen():
		return nil, status.BadInput.Errorf("%s gives each case a prompt, but %s has a usage of its own", name, skill.Name).
			WithHint("give it a table with a column for each argument")
	}
	var cases []Case
	for i, entry := range root.Get("evals").Items() {
		c := Case{file: name, name: "case " + cmp.Or(entry.Get("id").Text(), fmt.Sprint(i+1)), line: i + 1}
		if err := c.fillFromEntry(entry, skill); err != nil {
			return nil, status.BadInput.Errorf("%s: %v", c.where(), err).WithHint("%s", cmp.Or(status.Of(err).Hint, suiteShape))
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func (c *Case) fillFromEntry(entry *jsonscan.Value, skill *script.Script) error {
	c.input = strings.TrimSpace(entry.Get("prompt").Text())
	if c.input == "" {
		return errors.New("it has no prompt")
	}
	c.prompt = c.input
	for _, path := range listOf(entry.Get("files")) {
		if err := c.addFile(skill.Dir(), path.Text()); err != nil {
			return err
		}
	}
	args, err := skill.ParseArgsWith(nil, c.prompt)
	if err != nil {
		return err
	}
	c.args = args

	addStatement := func(text string) {
		c.checks = append(c.checks, check{column: &column{name: string(satisfies), kind: satisfies}, want: text})
	}
	if outcome := strings.TrimSpace(entry.Get("expected_output").Text()); outcome != "" {
		addStatement("The answer fits this description: " + outcome)
	}
	for _, item := range append(listOf(entry.Get("assertions")), listOf(entry.Get("expectations"))...) {
		text := strings.TrimSpace(cmp.Or(item.Text(), item.Get("text").Text(), item.Get("description").Text(), item.Get("check").Text()))
		if text == "" {
			return errors.New("an assertion must be a text, or an object with text, description or check")
		}
		addStatement(text)
	}
	if c.checks == nil {
		return errors.New("it checks nothing")
	}
	return nil
}

// listOf returns the items of an array, or else a lone value.
func listOf(v *jsonscan.Value) []*jsonscan.Value {
	switch v.Kind() {
	case jsonscan.Absent, jsonscan.Null:
		return nil
	case jsonscan.Array:
		return slices.Clone(v.Items())
	}
	return []*jsonscan.Value{v}
}

// addFile puts a file of the skill into the prompt, so that a run has it with or
// without the skill and its tools. The suite may be a stranger's, so the file
// must lie in the skill's folder.
func (c *Case) addFile(dir, path string) error {
	source := files.Source{
		Stdin:   func() io.Reader { return nil },
		Open:    func(path string, _ bool) (files.Input, error) { return files.Dir(dir).Open(path, true) },
		Outputs: func() []fs.FileInfo { return nil },
		Note:    func(string) {},
	}
	file, err := source.File(path)
	data, wasRead := source.Contents()[path]
	switch {
	case err != nil && wasRead: // such as a spreadsheet, which the skill's programs may read
		c.prompt += fmt.Sprintf("\n\n==> %s <==\n[%s, at %s]", path, files.Identify(data), filepath.Join(dir, path))
	case err != nil:
		return err
	case file.Files != nil:
		return fmt.Errorf("%s is a folder; list its files", path)
	case file.MediaType != "":
		c.attachments = append(c.attachments, chat.Attachment{Name: file.Name, MediaType: file.MediaType, Data: file.Data})
		c.prompt += fmt.Sprintf("\n\n==> %s <==\n[attached]", path)
	default:
		c.prompt += fmt.Sprintf("\n\n==> %s <==\n%s", path, file.Text)
	}
	return nil
}
