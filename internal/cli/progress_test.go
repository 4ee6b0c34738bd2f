package cli

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		start := time.Now()
		log := newProgressLog(backgroundLog{}, func(message string) { sent = append(sent, fmt.Sprint(time.Since(start), " ", message)) })
		log.Wait("asking m")
		time.Sleep(25 * time.Second)
		for size := 1; size <= 250; size++ {
			log.writing(size)
			time.Sleep(10 * time.Millisecond)
		}
		log.Wait("running slow")
		time.Sleep(10 * time.Second)
		log.stop()
		log.writing(999) // as a run that was left behind might
		time.Sleep(time.Hour)
		want := []string{
			"10s asking m",
			"20s asking m",
			"25s the model has written about 1 bytes",
			"26s the model has written about 101 bytes",
			"27s the model has written about 201 bytes",
			"37s running slow",
		}
		if !slices.Equal(sent, want) {
			t.Errorf("sent %q, want %q", sent, want)
		}
	})
}
