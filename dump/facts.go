package dump

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/stackcollect"
)

// The names that stand in where an entry has no tag, no stack or no root.
const (
	noneName     = "(none)"
	unknownName  = "(unknown)"
	overflowName = "(overflow)"
	omittedName  = "(omitted)"
	cutName      = "(cut)"
)

// origin says how a profile was recorded, as "Name: value" facts.
func origin(p *stackcollect.Profile) []string {
	var facts []string
	if p.Engine != "" {
		facts = append(facts, "Engine: "+display.Safe(p.Engine))
	}
	switch {
	case p.Rate == 1:
		facts = append(facts, "Rate: 1 (every allocation)")
	case p.Rate > 1:
		facts = append(facts, fmt.Sprintf("Rate: %d (figures are estimates)", p.Rate))
	default:
		facts = append(facts, "Rate: unknown")
	}
	if p.Duration > 0 {
		facts = append(facts, "Window: "+roundDuration(p.Duration))
	}
	if p.HasPeak && !p.Start.IsZero() && p.PeakTime.After(p.Start) {
		facts = append(facts, "PeakAt: "+roundDuration(p.PeakTime.Sub(p.Start)))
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
func caveats(p *stackcollect.Profile) []string { return append(safeCaveats(p), omittedNote(p)...) }

func safeCaveats(p *stackcollect.Profile) []string {
	sentences := p.Caveats()
	for i, sentence := range sentences {
		sentences[i] = display.Safe(sentence)
	}
	return sentences
}

func omittedNote(p *stackcollect.Profile) []string {
	if p.Omitted <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("The top %d of %d stacks are listed; the total covers all.", len(p.Entries), len(p.Entries)+p.Omitted)}
}

// omittedEntry returns one entry for all that Top left out, for formats whose
// only total is the sum of their stacks. It returns nil if none were.
func omittedEntry(p *stackcollect.Profile) *stackcollect.Entry {
	if p.Omitted <= 0 {
		return nil
	}
	rest := &stackcollect.Entry{Stats: p.Total, Peak: p.Peak, Stack: []stackcollect.Frame{{Function: omittedName}}}
	for i := range p.Entries {
		e := &p.Entries[i]
		rest.Add(stackcollect.Stats{Allocs: -e.Allocs, Frees: -e.Frees, AllocBytes: -e.AllocBytes, FreeBytes: -e.FreeBytes})
		rest.Peak.Objects -= e.Peak.Objects
		rest.Peak.Bytes -= e.Peak.Bytes
	}
	return rest
}

// everyEntry returns entries that add up to the profile's total.
func everyEntry(p *stackcollect.Profile) []*stackcollect.Entry {
	entries := make([]*stackcollect.Entry, len(p.Entries), len(p.Entries)+1)
	for i := range p.Entries {
		entries[i] = &p.Entries[i]
	}
	if rest := omittedEntry(p); rest != nil {
		entries = append(entries, rest)
	}
	return entries
}

var (
	overflowStack = []stackcollect.Frame{{Function: overflowName}}
	unknownStack  = []stackcollect.Frame{{Function: unknownName}}
)

// shownStack returns e's stack, or a frame that says why it has none.
func shownStack(e *stackcollect.Entry) []stackcollect.Frame {
	switch {
	case e.Overflow:
		return overflowStack
	case len(e.Stack) == 0:
		return unknownStack
	}
	return e.Stack
}

// labelText returns labels as "a=1, b=2", safe to print.
func labelText(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+labels[name])
	}
	return display.Safe(strings.Join(pairs, ", "))
}

// place returns a frame's "file:line", safe to print, or "" if it has none.
func place(f stackcollect.Frame) string {
	if f.File == "" || f.Line == 0 {
		return display.Safe(f.File)
	}
	return fmt.Sprintf("%s:%d", display.Safe(f.File), f.Line)
}
