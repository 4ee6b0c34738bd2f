package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// onTable returns a command that reads text from a file, as --each=csv.
func (e *echo) onTable(text string, options ...string) *process {
	e.write("in.csv", text)
	file, err := os.Open(filepath.Join(e.dir, "in.csv"))
	must(e.t, err)
	e.t.Cleanup(func() { file.Close() })
	p := e.command("grsc", slices.Concat([]string{"--each=csv"}, options, []string{echoFile})...)
	p.Stdin = file
	return p
}

func TestTableComesBackWholeAndPaysOnlyForEdits(t *testing.T) {
	t.Parallel()
	const rows, schema = 2000, `--schema={"type":"object","properties":{"label":{"type":"string"},"score":{"type":"number"}}}`
	e := newEcho(t, func(w http.ResponseWriter, _ *http.Request, n int) bool {
		w.Header().Set("Content-Type", "application/json")
		answer := fmt.Sprintf(`{"score":-%d.5,"label":"kind %d,\n\"sure\""}`, n, n)
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`, answer)
		return false
	})
	header := []string{"id", " Stdin ", "notes", "status"}
	newRow := func(n int) []string {
		return []string{fmt.Sprintf("%05d", n), fmt.Sprint(n), fmt.Sprintf("é, \"%d\"\n\n=line two", n), "open"}
	}
	var table [][]string
	for n := range rows {
		table = append(table, newRow(n+1))
	}
	run := func(summary string) {
		t.Helper()
		var text strings.Builder
		must(t, csv.NewWriter(&text).WriteAll(slices.Concat([][]string{header}, table)))
		p := e.onTable(text.String(), schema, "--out="+outFile)
		p.start()
		p.expect(0, summary)
		want := [][]string{slices.Concat(header, []string{"label", "score", "grsc_status", "error"})}
		for _, row := range table {
			want = append(want, slices.Concat(row, []string{"kind " + row[1] + ",\n\"sure\"", "-" + row[1] + ".5", "0", ""}))
		}
		got, err := csv.NewReader(strings.NewReader(p.stdout.String())).ReadAll()
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("the table did not come back whole (%v):\n%.1000s", err, &p.stdout)
		}
	}
	run("0 kept, 2000 run")
	e.wantRequests(rows, 0)

	for i := range 10 {
		table[i*150][1] = fmt.Sprint(rows + 1 + i)
		table[i*150+1][2] = "an edit that the model does not see"
	}
	table = slices.Insert(table, 700, newRow(rows+11))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(table), func(i, j int) { table[i], table[j] = table[j], table[i] })
	run("1990 kept, 11 run")
	e.wantRequests(rows+11, 0)

	first := parseResults(t, e.stored(), rows+1)[0]
	if want := fmt.Sprintf(`{"id":%q,"Stdin":%q,"notes":%q,"status":"open"}`, table[0][0], table[0][1], table[0][2]); first.Line != 2 || first.Input != want {
		t.Errorf("the first result is %+v, want line 2 with the input %s", first, want)
	}
}

func TestTableRowIsPrintedBeforeTheNextComes(t *testing.T) {
	t.Parallel()
	e := newEcho(t, admitAll)
	p := e.command("grsc", "--each=csv", echoFile)
	p.Stdout = nil
	stdin, err := p.StdinPipe()
	must(t, err)
	stdout, err := p.StdoutPipe()
	must(t, err)
	p.start()
	io.WriteString(stdin, "id;stdin\r\n")
	for n := range 3 {
		fmt.Fprintf(stdin, "\"a\r\nb\";%d\r\n", n)
		readUntil(t, stdout, fmt.Sprintf("\"a\r\nb\";%d;answer %[1]d;0;\r\n", n))
	}
	stdin.Close()
	p.expect(0, "3 run")
}

func TestTableFileInLatin1IsRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	e := newEcho(t, admitAll)
	p := e.onTable("name,stdin\n" + strings.Repeat("Ann,1\n", 100) + "Jos\xe9,2\n")
	p.start()
	p.expect(65, "line 102 is not UTF-8; the table may be Latin-1")
	e.wantRequests(0, 0)
}

// A result that moves is written again by other code than a new one.
func TestStoredLinesHoldNoOtherLineBreak(t *testing.T) {
	t.Parallel()
	e := newEcho(t, admitAll)
	for _, above := range []string{"", "new,2\n"} {
		p := e.onTable("note,stdin\n"+above+"a\u0085\u2028\u2029b,1\n", "--out="+outFile, "--log=log.jsonl")
		p.start()
		p.expect(0, "1 run")
		log, err := os.ReadFile(filepath.Join(e.dir, "log.jsonl"))
		must(t, err)
		for _, lines := range []string{e.stored(), string(log)} {
			if !strings.Contains(lines, `a\u0085\u2028\u2029b`) {
				t.Errorf("the breaks are not escaped in %q", lines)
			}
		}
	}
}
