package tools

import (
	"fmt"
	"slices"
)

// keep is how much of each end of a stream is kept. Making text valid can
// double it, and four such ends still fit in run.MaxResult.
const keep = 30 << 10

// A capture holds the head and the tail of a stream.
type capture struct {
	head, tail []byte
	total      int64
}

func (c *capture) Write(data []byte) (int, error) {
	c.total += int64(len(data))
	n := min(len(data), keep-len(c.head))
	c.head, c.tail = append(c.head, data[:n]...), append(c.tail, data[n:]...)
	if extra := len(c.tail) - keep; extra > 0 {
		c.tail = c.tail[extra:]
	}
	return len(data), nil
}

// section returns the stream under a heading, or nothing if it was empty.
func (c *capture) section(name string) string {
	if c.total == 0 {
		return ""
	}
	var marker []byte
	if lost := c.total - 2*keep; lost > 0 {
		marker = fmt.Appendf(nil, "\n[cut: %d bytes left out]\n", lost)
	}
	return "\n[" + name + "]\n" + validText(slices.Concat(c.head, marker, c.tail))
}
