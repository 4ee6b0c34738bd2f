package eval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
)

// A report is Markdown that also reads well as it is.
type report struct {
	*Result
	strings.Builder
	maxListed int // entries in a list of cases
	maxQuoted int // characters of a text
}

// Report returns the result as Markdown. A brief one is for a terminal, where
// its start must not scroll far away.
func (r *Result) Report(brief bool) string {
	w := &report{Result: r, maxListed: math.MaxInt, maxQuoted: 300}
	if brief {
		w.maxListed, w.maxQuoted = 5, 60
	}
	w.printf("# %s\n\n%s\n\n", r.Summary(), w.advice())
	w.writeStandings()
	w.writeMixUps()
	if r.Baseline != nil {
		w.writeCases("Newly failing", 0, r.newlyFail)
		w.writeCases("Newly passing", 0, r.newlyPass)
	}
	for candidate, c := range r.Candidates {
		heading := "Failed"
		if len(r.Candidates) > 1 {
			heading += " on " + c.name()
		}
		cases := r.casesWith(failed, candidate)
		if candidate == 0 && r.newlyFail != nil {
			heading = "Also " + strings.ToLower(heading[:1]) + heading[1:]
			cases = slices.DeleteFunc(cases, func(i int) bool { _, found := slices.BinarySearch(r.newlyFail, i); return found })
		}
		w.writeCases(heading, candidate, cases)
	}
	return w.String()
}

func (w *report) printf(format string, args ...any) { fmt.Fprintf(w, format, args...) }

// casesWith returns the cases in which some run of a candidate got the verdict.
func (r *Result) casesWith(v verdict, candidate int) (cases []int) {
	for i := range r.Cases {
		if slices.ContainsFunc(r.trialsOf(i, candidate), func(t trial) bool { return t.verdict == v }) {
			cases = append(cases, i)
		}
	}
	return cases
}

// advice says what to do next.
func (w *report) advice() string {
	first := w.standings[0]
	if w.open > 0 {
		return "The first cause: " + w.quoteAll(w.openCause.Error()) + "\nRun it again once that is mended. With `--cache`, no answer is paid for twice."
	}
	if w.passes() {
		low, _ := interval(first.share(), first.cases)
		switch {
		case w.newlyFail != nil:
			return fmt.Sprintf("Look at the %s under Newly failing before you accept it.", counted(len(w.newlyFail), "case"))
		case w.newlyPass != nil:
			return "It got better. To hold it to that, save a new baseline with `--json`."
		case first.share()-low > 0.2:
			return fmt.Sprintf("With so few cases, the true share may be as low as %.0f%%. More cases would tell.", 100*low)
		}
		return "There is nothing to do."
	}
	advice := w.whereToStart()
	if w.Baseline == nil && w.Min == nil && first.passes > 0 {
		advice += fmt.Sprintf("\nTo accept this share, give `--min=%.0f`, or save `--json` output as a `--baseline`.", math.Floor(100*first.share()))
	}
	return advice
}

func (w *report) whereToStart() string {
	var unanswered []error
	for _, i := range w.casesWith(failed, 0) {
		for _, t := range w.trialsOf(i, 0) {
			if t.err != nil {
				unanswered = append(unanswered, t.err)
			}
		}
	}
	failures := w.standings[0].runs - w.standings[0].passes
	pairs, counts := w.mixUps()
	switch {
	case 2*len(unanswered) > failures:
		failure := status.Of(unanswered[0])
		advice := fmt.Sprintf("Start with the %s with no usable answer: %s", counted(len(unanswered), "run"), w.quoteAll(failure.Error()))
		if failure.Hint != "" {
			advice += "\nHint: " + w.quoteAll(failure.Hint)
		}
		return advice
	case w.newlyFail != nil:
		return fmt.Sprintf("Start with the %s under Newly failing.", counted(len(w.newlyFail), "case"))
	case len(pairs) > 0 && counts[pairs[0]] > 1:
		return fmt.Sprintf("Start with %s, which was taken for %s %d times.", w.quote(pairs[0].expected), w.quote(pairs[0].got), counts[pairs[0]])
	}
	return "For each failed case below, mend the prompt or what the case expects."
}

func (w *report) writeStandings() {
	rows := [][]string{{"Model", "Passed", "Share", "95% interval", "Cost", "Median time"}}
	for i, s := range w.standings {
		row := []string{strings.ReplaceAll(oneLine(w.Candidates[i].name()), "|", `\|`), fmt.Sprintf("%d/%d", s.passes, s.runs), "", "", s.cost.String(), ""}
		if s.runs > 0 {
			low, high := interval(s.share(), s.cases)
			row[2], row[5] = percent(s.share()), fmt.Sprintf("%.1f s", s.median.Seconds())
			row[3] = fmt.Sprintf("%.1f to %.1f%%", 100*low, 100*high)
		}
		rows = append(rows, row)
	}
	w.writeTable(rows)
	if w.judgeCost.dollars > 0 {
		w.printf("\nThe judge cost %s more.\n", run.Dollars(w.judgeCost.dollars))
	}
}

func (c cost) String() string {
	if c.unknown {
		return "unknown"
	}
	return run.Dollars(c.dollars)
}

// writeTable aligns the columns. The first row is the header.
func (w *report) writeTable(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var rule []string
	for _, width := range widths {
		rule = append(rule, strings.Repeat("-", width))
	}
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			w.printf("| %-*s ", widths[i], cell)
		}
		w.printf("|\n")
	}
}

func (w *report) writeMixUps() {
	const most = 10
	pairs, counts := w.mixUps()
	if len(pairs) == 0 {
		return
	}
	w.printf("\n## Mistaken labels\n\n")
	shown := min(len(pairs), most, w.maxListed)
	for _, pair := range pairs[:shown] {
		w.printf("- %s%s taken for %s: %d\n", fieldOf(pair.check), w.quote(pair.expected), w.quote(pair.got), counts[pair])
	}
	if shown < len(pairs) {
		w.printf("- and %s\n", counted(len(pairs)-shown, "rarer pair"))
	}
}

// fieldOf returns the words that say what a check looks at, if not the answer.
func fieldOf(check string) string {
	if field, ok := strings.CutPrefix(check, string(equals)+"."); ok {
		return oneLine(field) + " "
	}
	if kind(check) == endsWith {
		return "status "
	}
	return ""
}

func (w *report) writeCases(heading string, candidate int, cases []int) {
	if len(cases) == 0 {
		return
	}
	w.printf("\n## %s (%d)\n\n", oneLine(heading), len(cases))
	shown := min(len(cases), w.maxListed)
	for _, i := range cases[:shown] {
		c, trials := &w.Cases[i], w.trialsOf(i, candidate)
		name := oneLine(c.name)
		if s := scoreOf(trials); w.Repeat > 1 {
			name += fmt.Sprintf(" (%d/%d pass)", s.passes, s.runs)
		}
		w.printf("- %s: %s\n", name, w.quote(c.input))
		if first := slices.IndexFunc(trials, func(t trial) bool { return t.verdict == failed }); first >= 0 {
			w.writeMisses(trials[first])
		}
	}
	if shown < len(cases) {
		w.printf("- and %d more; the report has them all in a pipe or a file\n", len(cases)-shown)
	}
}

func (w *report) writeMisses(t trial) {
	if t.err != nil {
		w.printf("  - no usable answer: %s\n", w.quoteAll(t.err.Error()))
	}
	judged := ""
	for _, m := range t.misses {
		expected := "expected " + fieldOf(m.Check) + w.quote(m.Expected)
		switch kind(m.Check) {
		case satisfies:
			w.printf("  - expected that %s\n  - the judge: %s\n", w.quoteAll(m.Expected), w.quoteAll(cmp.Or(m.Reason, "It gave no reason.")))
			judged = m.Got
			continue
		case matches:
			expected = "expected a match for " + w.quote(m.Expected)
		}
		got := "got " + w.quote(m.Got)
		const width = 74 // what a terminal has after the dash
		if utf8.RuneCountInString(expected+", "+got) <= width {
			w.printf("  - %s, %s\n", expected, got)
		} else {
			w.printf("  - %s\n  - %s\n", expected, got)
		}
	}
	if judged != "" {
		w.printf("  - got %s\n", w.quote(judged))
	}
}

// quote returns the start of a text as a code span, in which it can be neither
// Markdown nor a command to a terminal.
func (w *report) quote(text string) string { return codeSpan(w.Redact(text), w.maxQuoted) }

// quoteAll is like quote, for a message that is of no use in part.
func (w *report) quoteAll(text string) string { return codeSpan(w.Redact(text), 500) }

func codeSpan(text string, limit int) string {
	text = oneLine(strings.ReplaceAll(strings.TrimSpace(text), "\n", "↵"))
	if text == "" {
		return "nothing"
	}
	if utf8.RuneCountInString(text) > limit {
		text = fmt.Sprintf("%.*s…", limit-1, text)
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// oneLine makes one space of each run of white space or unprintable characters.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
