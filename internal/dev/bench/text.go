package main

import (
	"math/rand/v2"
	"strings"
)

// words returns a source of text, a token at a time and the same on every run.
// About one token in six has a character that JSON escapes or ASCII lacks.
func words() func() string {
	plain := strings.Fields(`the of and a to in is that it for light air short waves scatter more than
		long ones, so blue reaches observer from every direction. Rayleigh measured 450 nanometres (roughly)`)
	special := []string{
		".\n", ".\n", ":\n", ".\n\n", "\n\t", ` "sky"`, ` "why?"`, ` C:\notes`,
		" <b>", " &", " café", " — ", " 天空", " 🌍",
	}
	rng := rand.New(rand.NewPCG(1, 2))
	return func() string {
		if rng.IntN(6) == 0 {
			return special[rng.IntN(len(special))]
		}
		return " " + plain[rng.IntN(len(plain))]
	}
}

// wordChunks returns n words.
func wordChunks(n int) []string {
	chunks, next := make([]string, n), words()
	for i := range chunks {
		chunks[i] = next()
	}
	return chunks
}

// prose returns at least size bytes of words.
func prose(size int) string {
	var b strings.Builder
	for next := words(); b.Len() < size; {
		b.WriteString(next())
	}
	return b.String()
}
