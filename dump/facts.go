package dump

import (
	"fmt"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// origin says how a profile was recorded, as "Name: value" facts.
func origin(x *index.Index) []string {
	var facts []string
	if x.Engine != "" {
		facts = append(facts, "Engine: "+display.Safe(x.Engine))
	}
	switch {
	case x.Rate == 1:
		facts = append(facts, "Rate: 1 (every allocation)")
	case x.Rate > 1 && x.HasHolders():
		facts = append(facts, fmt.Sprintf("Rate: %d (paths are exact, their allocating stacks are estimates)", x.Rate))
	case x.Rate > 1:
		facts = append(facts, fmt.Sprintf("Rate: %d (figures are estimates)", x.Rate))
	default:
		facts = append(facts, "Rate: unknown")
	}
	if x.HasHolders() && x.Timeline == nil {
		facts = append(facts, "Window: none (live objects only)")
	} else if x.Duration > 0 {
		facts = append(facts, "Window: "+roundDuration(x.Duration))
	}
	if x.HasPeak && !x.Start.IsZero() && x.PeakTime.After(x.Start) {
		facts = append(facts, "PeakAt: "+roundDuration(x.PeakTime.Sub(x.Start)))
	}
	return facts
}

func roundDuration(d time.Duration) string {
	if d < 10*time.Millisecond {
		return d.Round(time.Microsecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// caveats returns what a reader must know of the profile, safe to print.
func caveats(x *index.Index) []string {
	sentences := x.Caveats()
	for i, sentence := range sentences {
		sentences[i] = display.Safe(sentence)
	}
	if x.Omitted > 0 {
		sentences = append(sentences, fmt.Sprintf("The top %d of %d stacks are listed; the total covers all.", x.Len(), x.Len()+x.Omitted))
	}
	return sentences
}

// place returns a frame's "file:line", safe to print, or "" if it has none.
func place(f *index.Frame) string {
	if f.File == "" || f.Line == 0 {
		return display.Safe(f.File)
	}
	return fmt.Sprintf("%s:%d", display.Safe(f.File), f.Line)
}
