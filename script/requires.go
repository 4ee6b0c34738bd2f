package script

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/yamlfm"
)

// clawNamespaces are the keys under metadata that openclaw has gone by.
var clawNamespaces = [...]string{"openclaw", "clawdbot", "clawdis", "moltbot"}

// Requirements are what a skill needs of the machine.
type Requirements struct {
	Env     []string // variables, all of which must be set
	Bins    []string // programs, all of which must be installed
	AnyBins []string // programs, one of which must be installed
	OS      []string // systems as written, one of which must be running
}

// A Machine is what requirements are checked against.
type Machine struct {
	GOOS       string
	HasEnv     func(name string) bool
	HasProgram func(name string) bool
}

// Missing describes each requirement that m does not meet.
func (r Requirements) Missing(m Machine) []string {
	var missing []string
	if len(r.OS) > 0 && !slices.ContainsFunc(r.OS, func(os string) bool { return goos(os) == m.GOOS }) {
		missing = append(missing, "the system "+strings.Join(r.OS, " or "))
	}
	for _, name := range r.Env {
		if !m.HasEnv(name) {
			missing = append(missing, "the variable "+name)
		}
	}
	for _, name := range r.Bins {
		if !m.HasProgram(name) {
			missing = append(missing, "the program "+name)
		}
	}
	if len(r.AnyBins) > 0 && !slices.ContainsFunc(r.AnyBins, m.HasProgram) {
		missing = append(missing, "the program "+strings.Join(r.AnyBins, " or "))
	}
	return missing
}

func goos(system string) string {
	switch system = strings.ToLower(system); system {
	case "macos", "mac", "osx":
		return "darwin"
	case "win32", "win":
		return "windows"
	}
	return system
}

// wantsPrograms reports whether a skill requires programs, asks other hosts
// for a shell, or shows shell commands.
func wantsPrograms(r Requirements, allowedTools field, body string) bool {
	isShellTool := func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "bash") }
	isShellFence := func(m mark) bool {
		language := strings.ToLower(strings.Trim(body[m.start:m.end], "`~\n"+blanks))
		return slices.Contains([]string{"sh", "bash", "shell", "zsh", "console", "powershell"}, language)
	}
	return len(r.Bins)+len(r.AnyBins) > 0 || slices.ContainsFunc(readNames(allowedTools), isShellTool) || slices.ContainsFunc(findMarks(body), isShellFence)
}

func readRequirements(metadata field) Requirements {
	var r Requirements
	// A skill may repeat itself under an older namespace; the first holds.
	fill := func(names *[]string, f field) {
		if len(*names) == 0 {
			*names = readNames(f)
		}
	}
	for _, namespace := range clawNamespaces {
		claw := metadata.get(namespace)
		fill(&r.OS, claw.get("os"))
		if requires := claw.get("requires"); !claw.Get("always").IsTrue() {
			fill(&r.Env, requires.get("env"))
			fill(&r.Bins, requires.get("bins"))
			fill(&r.AnyBins, requires.get("anyBins"))
		}
	}
	return r
}

// readNames reads a list of names in any of the shapes that public skills
// give it: a list, one string, a map by name, or a list of maps with a name.
func readNames(f field) (names []string) {
	switch {
	case f.absent():
	case f.isScalar():
		names = strings.Fields(strings.ReplaceAll(f.Text, ",", " "))
	case f.Kind == yamlfm.Sequence:
		for _, item := range f.Items {
			names = append(names, readNames(f.child(item))...)
		}
	case f.get("name").isScalar():
		if !isOptional(f.Node) {
			names = []string{f.Get("name").Text}
		}
	default:
		for _, entry := range f.Entries {
			if entry.Key == "required" {
				return readNames(f.child(entry.Value))
			}
			if entry.Key != "optional" && !isOptional(entry.Value) {
				names = append(names, entry.Key)
			}
		}
	}
	return names
}

func isOptional(n *yamlfm.Node) bool {
	required := n.Get("required")
	return n.Get("optional").IsTrue() || required != nil && required.Kind == yamlfm.Bool && !required.IsTrue()
}
