package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/batch"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/session"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
)

// A Case is an input with what is expected of the answer.
type Case struct {
	file, name string // name is such as "line 4"
	line       int    // in evals.json, its place in the list

	input       string // what the report shows, and a baseline knows it by
	prompt      string // what the judge is told that the model was given
	args        script.Args
	attachments []chat.Attachment
	checks      []check
}

func (c *Case) where() string { return c.file + ": " + c.name }

// NeedsJudge reports whether any of the cases has a statement to be judged.
func NeedsJudge(cases []Case) bool {
	return slices.ContainsFunc(cases, func(c Case) bool {
		return slices.ContainsFunc(c.checks, func(k check) bool { return k.kind == satisfies })
	})
}

// Rows are the rows of a table, or JSON Lines.
type Rows struct {
	batch.Source
	File  string
	Names []string // of a table's columns; nil for JSON Lines
	Bind  func(batch.Row) (script.Args, error)
	Knows func(column string) bool // reports whether it gives the script an argument
}

// ReadRows returns the cases in rows. It fails on the first that could not be
// run on p, or would check nothing.
func ReadRows(rows Rows, p *session.Program) ([]Case, error) {
	r := rowReader{Rows: rows}
	if text := p.SchemaText(); text != "" {
		r.schema, _ = jsonscan.Parse([]byte(text)) // it has been compiled
	}
	for _, name := range rows.Names {
		column, err := r.column(name)
		if err != nil {
			return nil, status.BadInput.Errorf("%s: %w", rows.File, err)
		}
		r.columns = append(r.columns, column)
	}
	var cases []Case
	for row, err := range rows.Rows {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", rows.File, err)
		}
		if row.Blank {
			continue
		}
		c := Case{file: rows.File, name: fmt.Sprint("line ", row.Line), line: row.Line}
		if err := r.fill(&c, row); err != nil {
			return nil, status.BadInput.Errorf("%s: %v", c.where(), err).WithHint("%s", status.Of(err).Hint)
		}
		cases = append(cases, c)
	}
	if cases == nil {
		return nil, status.BadInput.Errorf("%s has no cases", rows.File)
	}
	return cases, nil
}

type rowReader struct {
	Rows
	schema  *jsonscan.Value // nil for none
	columns []*column       // by a table's column; nil for one that checks nothing
}

// column is [parseColumn], unless the name is that of one of the script's arguments.
func (r *rowReader) column(name string) (*column, error) {
	isArgument := r.Knows(name)
	if isArgument && script.IsExpectation(name) {
		return nil, fmt.Errorf("the column %q is also an argument of the script, so the model would see it; rename the argument", name)
	}
	if isArgument {
		return nil, nil
	}
	return parseColumn(name, r.schema)
}

var errNoCheck = status.BadInput.Errorf("the row checks nothing").
	WithHint("fill in expect, expect.<field>, expect_match, expect_status or expect_that")

func (r *rowReader) fill(c *Case, row batch.Row) (err error) {
	if row.Err != nil {
		return row.Err
	}
	c.args, err = r.Bind(row)
	if err != nil {
		return err
	}
	c.input = c.args.String()
	c.prompt = c.input
	if r.Names != nil {
		err = r.addCells(c, row.Cells)
	} else {
		err = r.addMembers(c, row.Text)
	}
	if err == nil && c.checks == nil {
		return errNoCheck
	}
	return err
}

func (r *rowReader) addCells(c *Case, cells []string) error {
	for i, column := range r.columns {
		if err := r.add(c, column, cells[i]); err != nil {
			return err
		}
	}
	return nil
}

// addMembers adds the checks of a JSON object. A list of statements or patterns
// gives a check for each. Null is blank, except as the value of a field.
func (r *rowReader) addMembers(c *Case, text string) error {
	object, err := jsonscan.Parse([]byte(text))
	if err != nil {
		return err
	}
	for _, m := range object.Members() {
		column, err := r.column(m.Key)
		if err != nil {
			return err
		}
		if column == nil {
			continue
		}
		values := []*jsonscan.Value{m.Value}
		if m.Value.Kind() == jsonscan.Array && column.kind != equals {
			values = m.Value.Items()
		}
		for _, value := range values {
			cell := string(value.AppendJSON(nil))
			isBlank := value.Kind() == jsonscan.Null && column.path == nil
			if value.Kind() == jsonscan.String || isBlank {
				cell = value.Text()
			}
			err = errors.Join(err, r.add(c, column, cell))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add gives c the check of a cell, unless that is blank or no expectation.
func (r *rowReader) add(c *Case, column *column, cell string) error {
	if column == nil || strings.TrimSpace(cell) == "" {
		return nil
	}
	k, err := column.newCheck(cell, r.schema)
	c.checks = append(c.checks, k)
	return err
}
