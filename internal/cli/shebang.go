package cli

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/script"
)

// splitShebangWord undoes the kernel's joining of a shebang's options into one
// word. A typed --name='two words' looks the same, so then the script's first
// line decides.
func splitShebangWord(args []string) []string {
	if len(args) < 2 || !strings.HasPrefix(args[0], "-") {
		return args
	}
	word := strings.TrimSuffix(args[0], "\r") // of a script saved with CRLF
	name, _, _ := strings.Cut(word, "=")
	if word != args[0] || strings.ContainsAny(name, " \t") || strings.ContainsAny(word, " \t\"'") && shebangEndsWith(args[1], word) {
		return slices.Concat(splitWords(word), args[1:])
	}
	return args
}

func shebangEndsWith(path, word string) bool {
	// Reading a pipe would take the script's start away.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 4096))
	line, _, _ := strings.Cut(string(head), "\n")
	return strings.HasPrefix(line, "#!") && strings.HasSuffix(strings.TrimSpace(line), word)
}

// splitWords splits text at blanks outside quotes, and drops the quotes.
func splitWords(text string) []string {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  rune
	)
	for _, r := range text + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, inWord = r, true
		case quote != 0 || r != ' ' && r != '\t':
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return strings.Fields(text) // an apostrophe, then
	}
	return words
}

// typed reports whether the user chose the file that an option names. A
// relative path in a shebang means whatever lies where the script is run.
func (c *command) typed(path string, sc *script.Script) bool {
	if filepath.IsAbs(path) && !strings.Contains(sc.Shebang, "PWD") {
		return true
	}
	// env -S could have made any path of quotes, escapes or variables.
	mayName := strings.Contains(sc.Shebang, path) || strings.ContainsAny(sc.Shebang, `"'\$`)
	return !mayName || !c.mayBeExecuted(sc)
}

// mayBeExecuted is false only where it is certain that grsc's options were
// typed, and did not come from the shebang of sc.
func (c *command) mayBeExecuted(sc *script.Script) bool {
	if info, err := os.Stat(sc.Path); err == nil && info.Mode()&0o111 == 0 {
		return false
	}
	// Linux hands an interpreter the rest of the line as one word.
	words := strings.Fields(sc.Shebang)
	const neverCut = 120 // a longer line may lose its end
	if runtime.GOOS == "linux" && len(words) > 1 && len(sc.Shebang) < neverCut && isSelf(words[0]) {
		return strings.TrimSpace(c.Args[0]) == strings.TrimSpace(sc.Shebang[len(words[0]):])
	}
	// Shells put the command that they ran in $_, which grsc's children never inherit.
	return !isSelf(c.Env.Get("_"))
}

func isSelf(path string) bool {
	self, _ := os.Executable()
	a, errA := os.Stat(self)
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// shebangPaths returns the relative paths that a shebang gives an option, or its variable.
func shebangPaths(shebang, option, variable string) []string {
	var values []string
	words := splitWords(shebang)
	for i, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok && (name == option || name == variable) {
			values = append(values, strings.TrimPrefix(value, "${PWD}/"))
		} else if word == option && i+1 < len(words) {
			values = append(values, strings.TrimPrefix(words[i+1], "${PWD}/"))
		}
	}
	return slices.DeleteFunc(values, func(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(path, "$") })
}

// shebangOptions returns the options that executing the script at path gives grsc.
func shebangOptions(path string) []string {
	sc, err := script.Load(path)
	if err != nil {
		return nil // the run reports it
	}
	words := splitWords(sc.Shebang)
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") }); i >= 0 {
		return words[i:]
	}
	return nil
}
