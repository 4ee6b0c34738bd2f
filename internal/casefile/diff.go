package casefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	contextLines = 2   // shown above a difference
	lineWidth    = 160 // bytes shown of a line
	changedLines = 6   // shown from each side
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
	// In a long line the difference must not be lost to the right.
	column := 0
	for w, g := at(wants, same), at(gots, same); column < min(len(w), len(g)) && w[column] == g[column]; {
		column++
	}
	return strings.Join(slices.Concat(
		[]string{fmt.Sprintf("@ line %d", same+1)},
		marked("  ", wants[max(0, same-contextLines):same], 0),
		marked("- ", wants[same:], column),
		marked("+ ", gots[same:], column),
	), "\n")
}

// marked quotes the lines whose difference might not show otherwise.
func marked(mark string, lines []string, column int) []string {
	var shown []string
	for i, line := range lines {
		if i == changedLines {
			return append(shown, fmt.Sprintf("%s(%d more)", mark, len(lines)-i))
		}
		line, column = clip(line, column), 0
		text, ended := strings.CutSuffix(line, "\n")
		if !ended || !printable(text) || text != strings.TrimRight(text, " \t") {
			text = strconv.Quote(line)
		}
		shown = append(shown, mark+text)
	}
	return shown
}

// clip shortens a long line to the part round column.
func clip(line string, column int) string {
	if len(line) <= lineWidth {
		return line
	}
	if start := column - lineWidth/3; start > 0 {
		line = "..." + strings.ToValidUTF8(line[start:], "")
	}
	if len(line) > lineWidth {
		line = strings.ToValidUTF8(line[:lineWidth], "") + "...\n"
	}
	return line
}
