package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

const tableHeader = "id,Question,note"

// tableRow returns the row that asks question n, without its line end. Its last
// cell is not for the model, and has a line break, a comma and quotes.
func tableRow(n int) string {
	return fmt.Sprintf("%d,%s,\"Asked on day %d,\n\"\"twice\"\"\"", n, lineQuestion(n), n%365)
}

func upTo(last int) []int {
	numbers := make([]int, last)
	for i := range numbers {
		numbers[i] = i + 1
	}
	return numbers
}

// tableOf returns a table that asks those questions.
func tableOf(questions []int) string {
	var table strings.Builder
	table.WriteString(tableHeader + "\r\n")
	for _, n := range questions {
		table.WriteString(tableRow(n) + "\r\n")
	}
	return table.String()
}

// wholeTable checks that out is the table of those questions, byte for byte, with each row's answer.
func wholeTable(out string, questions []int) error {
	rest, ok := strings.CutPrefix(out, tableHeader+",answer,status,error\r\n")
	for _, n := range questions {
		if ok {
			rest, ok = strings.CutPrefix(rest, tableRow(n)+","+lineAnswer(n)+",0,\r\n")
		}
	}
	if !ok || rest != "" {
		return fmt.Errorf("the table is wrong from %.200q on", rest)
	}
	return nil
}

// unchanged names the resume that has nothing to do.
const unchanged = "unchanged"

// resume runs a table once with --out. It then measures the same command on that
// table with 10 rows edited and one inserted at the top, and on the table as it was.
func resume(rows int) func(context.Context, *workspace) (results, error) {
	const edits, out = 10, "out.jsonl"
	return func(ctx context.Context, ws *workspace) (results, error) {
		before, after := upTo(rows), upTo(rows)
		for i := range edits {
			after[i*rows/edits] = rows + 1 + i
		}
		last := rows + edits + 1
		after = slices.Insert(after, 0, last)

		f := &fixture{job: job{runs: 5, lines: last, table: true}, workspace: ws, mock: newMock(nil)}
		defer f.mock.Close()
		if err := f.prepare(); err != nil {
			return nil, err
		}
		// A run starts from the stored results, and must ask the questions from first to last.
		run := func(label, stored string, questions []int, first, last int) invocation {
			e := grsc(f)
			e.label, e.args = label, append([]string{"--out=" + out}, e.args...)
			e.resets = map[string]string{"stdin": tableOf(questions), out: stored, out + ".old": ""}
			e.check = func() error {
				return errors.Join(f.batchMock.askedOnce(first, last), wholeTable(f.stdout.String(), questions))
			}
			return e
		}
		if err := f.addRunner(run("first", "", before, 1, rows)); err != nil {
			return nil, err
		}
		if _, err := f.measureTime(ctx, f.runners[0]); err != nil {
			return nil, fmt.Errorf("the first run: %w", err)
		}
		stored, err := os.ReadFile(f.file(out))
		f.runners = nil
		err = errors.Join(err,
			f.addRunner(run("edited", string(stored), after, rows+1, last)),
			f.addRunner(run(unchanged, string(stored), before, 0, 0)))
		if err != nil {
			return nil, err
		}
		return f.measure(ctx)
	}
}
