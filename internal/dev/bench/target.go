package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A result holds what was measured of one program.
type result struct {
	name       string
	time       time.Duration // the median
	peak, size int64         // bytes in memory and on disk
}

// results start with grsc's, and leave out peers that are not installed.
type results []result

func (rs results) format(figure func(result) string) string {
	var parts []string
	for _, r := range rs {
		parts = append(parts, r.name+" "+figure(r))
	}
	return strings.Join(parts, ", ")
}

type target struct {
	text  string
	judge func(results) verdict
}

type verdict struct {
	figures, ratio string
	met            bool
}

func timeWithin(factor float64, peer string) target {
	return beside(peer, fmt.Sprintf("at most %gx %s's time", factor, peer), func(ours, theirs float64) (float64, bool) {
		return ours / theirs, ours <= factor*theirs
	})
}

func fasterBy(factor float64, peer string) target {
	return beside(peer, fmt.Sprintf("%gx as fast as %s", factor, peer), func(ours, theirs float64) (float64, bool) {
		return theirs / ours, theirs >= factor*ours
	})
}

// hiddenWithin is a target on grsc's time and the longer of the model's and a peer's.
func hiddenWithin(factor float64, model time.Duration, peer string) target {
	return beside(peer, fmt.Sprintf("at most %gx the longer of %v and %s", factor, model, peer), func(ours, theirs float64) (float64, bool) {
		ratio := ours / max(theirs, float64(model))
		return ratio, ratio <= factor
	})
}

// rateAtLeast is a target on grsc's rate, as a share of one that takes the ideal time.
func rateAtLeast(share float64, ideal time.Duration) target {
	return target{fmt.Sprintf("at least %gx the ideal rate", share), func(rs results) verdict {
		ratio := float64(ideal) / float64(rs[0].time)
		return verdict{results{rs[0], {name: "ideal", time: ideal}}.format(milliseconds), fmt.Sprintf("%.2f", ratio), ratio >= share}
	}}
}

func milliseconds(r result) string { return fmt.Sprintf("%.2f ms", r.time.Seconds()*1000) }

// beside is a target on grsc's time and a peer's. Without the peer it is missed.
func beside(peer, text string, compare func(ours, theirs float64) (ratio float64, met bool)) target {
	return target{text, func(rs results) verdict {
		figures := rs.format(milliseconds)
		i := slices.IndexFunc(rs, func(r result) bool { return r.name == peer })
		if i < 0 {
			return verdict{figures: figures + ", " + peer + " not found"}
		}
		ratio, met := compare(float64(rs[0].time), float64(rs[i].time))
		return verdict{figures, fmt.Sprintf("%.2f", ratio), met}
	}}
}

func secondsWithin(seconds float64) target {
	return ceiling(seconds*1000, "ms", func(r result) float64 { return r.time.Seconds() * 1000 })
}

func memoryWithin(mib float64) target {
	return ceiling(mib, "MiB", mebibytes)
}

func mebibytes(r result) float64 { return float64(r.peak) / (1 << 20) }

func sizeWithin(mb float64) target {
	return ceiling(mb, "MB", func(r result) float64 { return float64(r.size) / 1e6 })
}

// ceiling is a target on grsc alone.
func ceiling(limit float64, unit string, value func(result) float64) target {
	return target{fmt.Sprintf("at most %g %s", limit, unit), func(rs results) verdict {
		return verdict{
			figures: rs.format(func(r result) string { return fmt.Sprintf("%.1f %s", value(r), unit) }),
			met:     value(rs[0]) <= limit,
		}
	}}
}
