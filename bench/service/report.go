//go:build linux

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/display"
)

const (
	leastThroughput = 0.97
	// Between the second and the last fifth of the run. The first is left out,
	// since the profiler is still meeting new stacks.
	mostMemoryGrowth = 4 << 20
)

// report prints a line for each check, and returns an error if any fails.
func (r *result) report(w io.Writer) error {
	var failed []string
	check := func(name string, holds bool, details string) {
		verdict := "ok"
		if !holds {
			verdict, failed = "FAIL", append(failed, name)
		}
		_, _ = fmt.Fprintf(w, "%-4s  %-10s  %s\n", verdict, name, details)
	}

	ratio, margin, with, without := r.throughput()
	check("throughput", ratio >= leastThroughput, fmt.Sprintf("%.1f%% ± %.1f (95%% interval, %d pairs): %.0f against %.0f requests/s",
		100*ratio, 100*margin, len(r.pairs), with, without))

	extra := r.extraMemory()
	var sizes []string
	for _, bytes := range extra {
		sizes = append(sizes, display.Bytes(bytes))
	}
	check("memory", extra[4]-extra[1] <= mostMemoryGrowth, "resident above the unprofiled, by fifths of the run: "+strings.Join(sizes, ", "))

	var requests, lost int
	for _, p := range r.pairs {
		requests, lost = requests+p.profiled.requests, lost+p.profiled.lost
	}
	check("requests", lost == 0 && r.windows > 0, fmt.Sprintf("%d served, %d lost, beside %d windows", requests, lost, r.windows))

	check("export", r.export.failures > 0 && r.export.dropped == 0 && r.gaps == 0 && r.received == r.export.sent,
		fmt.Sprintf("%d sent, %d received, %d dropped, %d gaps; %d failed attempts in an outage of %v",
			r.export.sent, r.received, r.export.dropped, r.gaps, r.export.failures, r.outage.Round(time.Second)))

	// Windows of the plain build share their samples. Those of the hooked build
	// each draw their own, with a variance of at most rate × bytes.
	var allowed float64
	if r.engine == "hooked" {
		allowed = 6 * math.Sqrt(2*float64(r.rate)*float64(r.windowBytes))
	}
	check("deltas", r.windowBytes > 0 && math.Abs(float64(r.exportedBytes-r.windowBytes)) <= allowed,
		fmt.Sprintf("add up to %d bytes, and the long window has %d; sampling allows a difference of %.0f", r.exportedBytes, r.windowBytes, allowed))

	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

// throughput returns the ratio of the mean rates, and twice its standard error.
func (r *result) throughput() (ratio, margin, with, without float64) {
	n := float64(len(r.pairs))
	for _, p := range r.pairs {
		with += p.profiled.perSecond / n
		without += p.unprofiled.perSecond / n
	}
	ratio = with / without
	var squares float64
	for _, p := range r.pairs {
		residual := (p.profiled.perSecond - ratio*p.unprofiled.perSecond) / without
		squares += residual * residual
	}
	return ratio, 2 * math.Sqrt(squares/(n-1)/n), with, without
}

// extraMemory returns the median difference in each fifth of the run.
func (r *result) extraMemory() (medians [5]int64) {
	for i := range medians {
		from := i * len(r.pairs) / len(medians)
		var extra []int64
		for _, p := range r.pairs[from:max((i+1)*len(r.pairs)/len(medians), from+1)] {
			extra = append(extra, p.profiled.resident-p.unprofiled.resident)
		}
		slices.Sort(extra)
		medians[i] = extra[len(extra)/2]
	}
	return medians
}
