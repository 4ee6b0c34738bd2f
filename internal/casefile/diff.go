package casefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	contextLines = 2 // shown above a difference
	changedLines = 6 // shown from each side
)

// diff shows the lines from where two texts part to where they last differ.
func diff(want, got string) string {
	wants, gots := slices.Collect(strings.Lines(want)), slices.Collect(strings.Lines(got))
	same := 0
	for same < min(len(wants), len(gots)) && wants[same] == gots[same] {
		same++
	}
	for same < min(len(wants), len(gots)) && wants[len(wants)-1] == gots[len(gots)-1] {
		wants, gots = wants[:len(wants)-1], gots[:len(gots)-1]
	}
	return strings.Join(slices.Concat(
		[]string{fmt.Sprintf("@ line %d", same+1)},
		marked("  ", wants[max(0, same-contextLines):same]),
		marked("- ", wants[same:]),
		marked("+ ", gots[same:]),
	), "\n")
}

// marked quotes the lines whose difference might not show otherwise.
func marked(mark string, lines []string) []string {
	var shown []string
	for i, line := range lines {
		if i == changedLines {
			return append(shown, fmt.Sprintf("%s(%d more)", mark, len(lines)-i))
		}
		text, ended := strings.CutSuffix(line, "\n")
		if !ended || !printable(text) || text != strings.TrimRight(text, " \t") {
			text = strconv.Quote(line)
		}
		shown = append(shown, mark+text)
	}
	return shown
}
