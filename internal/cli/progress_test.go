package cli

import (
	"context"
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
		ctx, stop := context.WithCancel(t.Context())
		log := newProgressLog(ctx, backgroundLog{}, func(message string) { sent = append(sent, fmt.Sprint(time.Since(start), " ", message)) })
		log.Wait("asking m")
		time.Sleep(25005 * time.Millisecond)
		for size := 1; size <= 250; size++ {
			log.writing(size)
			time.Sleep(10 * time.Millisecond)
		}
		log.Wait("running slow")
		time.Sleep(11 * time.Second)
		stop()
		log.writing(999) // as a run that was left behind might
		time.Sleep(time.Hour)
		synctest.Wait()
		want := []string{
			"10s asking m",
			"20s asking m",
			"26s the model has written about 100 bytes",
			"27s the model has written about 200 bytes",
			"28s the model has written about 250 bytes",
			"38s running slow",
		}
		if !slices.Equal(sent, want) {
			t.Errorf("sent %q, want %q", sent, want)
		}
	})
}
