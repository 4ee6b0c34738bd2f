package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	tenth        = "a tenth" // names the result of the smaller job
	pngSignature = "\x89PNG\r\n\x1a\n"
	textFileSize = 2000
)

// grow measures grsc on j, and then on a tenth of its image, files, orders and lines.
func grow(j job) func(context.Context, *lab) (results, error) {
	small := j
	small.image, small.files, small.orders = j.image/10, j.files/10, j.orders/10
	small.lines = j.lines / 10
	return func(ctx context.Context, l *lab) (results, error) {
		full, err := race(j, grsc)(ctx, l)
		if err != nil {
			return nil, err
		}
		part, err := race(small, grsc)(ctx, l)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tenth, err)
		}
		part[0].name = tenth
		return append(full, part...), nil
	}
}

// inProportion returns the targets of a row that grow measures.
func inProportion() []target {
	return []target{timeWithin(10, tenth), memoryGrowth(10)}
}

// memoryGrowth is a target on the two peaks of a row that grow measures.
func memoryGrowth(factor float64) target {
	return target{fmt.Sprintf("at most %gx a tenth's memory", factor), func(rs results) verdict {
		ratio := float64(rs[0].peak) / float64(rs[1].peak)
		figures := rs.format(func(r result) string { return fmt.Sprintf("%.1f MiB", mebibytes(r)) })
		return verdict{figures, fmt.Sprintf("%.2f", ratio), ratio <= factor}
	}}
}

// A document is a file that is named on the command line.
type document struct{ name, data string }

// noise returns size bytes that start like a PNG file and do not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	copy(data, pngSignature)
	return data
}

// textFiles returns n small files, no two alike.
func textFiles(n int) []document {
	files, next := make([]document, n), words()
	for i := range files {
		var text strings.Builder
		for text.Len() < textFileSize {
			text.WriteString(next())
		}
		files[i] = document{fmt.Sprintf("docs/%04d.txt", i), fmt.Sprintf("Note %d:%s\nThe end.\n", i, &text)}
	}
	return files
}
