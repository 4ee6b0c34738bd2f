package replay

import (
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// minMasked is the length from which a value is looked for outside its
// placeholder. A shorter one would be found in ordinary words.
const minMasked = 8

// Masks put placeholders in the place of values that are secret, or that
// differ between machines.
type Masks struct {
	// Redact takes out the secrets that are never put back.
	Redact func(string) string

	mu    sync.Mutex
	masks []mask // the longest value first, as one may hold another
}

type mask struct {
	placeholder, value string
}

// Placeholder returns what stands in a case for the value of a variable.
func Placeholder(name string) string { return "{{env." + name + "}}" }

// Variable masks the value of an {{env.X}}.
func (m *Masks) Variable(name, value string) {
	m.add(mask{placeholder: Placeholder(name), value: value})
	if inJSON := string(jsonscan.AppendString(nil, value)); len(inJSON) != len(value)+len(`""`) {
		m.add(mask{placeholder: Placeholder(name + "|json"), value: inJSON[1 : len(inJSON)-1]})
	}
}

// Folder masks the path of a skill's folder.
func (m *Masks) Folder(skill, dir string) { m.add(mask{"{baseDir:" + skill + "}", dir}) }

// Secret masks a value that no replay will know.
func (m *Masks) Secret(value string) { m.add(mask{"[redacted]", value}) }

func (m *Masks) add(k mask) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(k.value) >= minMasked && !slices.Contains(m.masks, k) {
		m.masks = append(m.masks, k)
		slices.SortStableFunc(m.masks, func(a, b mask) int { return len(b.value) - len(a.value) })
	}
}

// Hide returns text as a case holds it.
func (m *Masks) Hide(text string) string {
	return m.Redact(m.replace(text, func(k mask) []string { return []string{k.value, k.placeholder} }))
}

// reveal puts this run's values in the place of their placeholders.
func (m *Masks) reveal(text string) string {
	return m.replace(text, func(k mask) []string { return []string{k.placeholder, k.value} })
}

func (m *Masks) replace(text string, pair func(mask) []string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var pairs []string
	for _, k := range m.masks {
		pairs = append(pairs, pair(k)...)
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
