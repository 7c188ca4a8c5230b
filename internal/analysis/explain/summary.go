package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

func (in *inquiry) title() string {
	x, program := cmp.Or(in.Heap, in.Held), ""
	if len(x.Mappings) > 0 && x.Mappings[0].File != "" {
		program = filepath.Base(x.Mappings[0].File)
	}
	return display.Safe(strings.Join(slices.DeleteFunc([]string{program, in.State}, func(s string) bool { return s == "" }), ", "))
}

func (in *inquiry) size() string {
	const mostParts = 3
	p := &in.process
	if !p.Known() {
		return display.Bytes(cmp.Or(in.Held, in.Heap).Total.LiveBytes()) + " is live. The size of the whole process is not in this input."
	}
	size := "RSS " + display.Bytes(p.End.Size())
	if p.End.RSS == 0 {
		size = "Go has " + display.Bytes(p.End.Size())
	}
	if limit, name := p.Limit(); limit > 0 {
		size += " (" + name + " " + display.Bytes(limit) + ")"
	}
	var parts []string
	for i, part := range p.ShownParts() {
		if bytes := p.End.Parts()[part]; i < mostParts && bytes >= p.End.Size()/leastShare || part == index.PartLive {
			parts = append(parts, part.String()+" "+display.Bytes(bytes))
		}
	}
	if p.End.NotResident >= max(leastInPart, p.End.Size()/10) {
		parts = append(parts, "less "+display.Bytes(p.End.NotResident)+" never written or swapped out")
	}
	return size + ": " + strings.Join(parts, ", ")
}

func (in *inquiry) verdict(growing, large []*pile) string {
	r := in.report
	var risen int64
	for _, p := range large {
		risen += p.risen
	}
	switch {
	case risen > 0 && r != nil && r.HeapJudged:
		return "Up by " + display.Bytes(risen) + " between two graphs, though the timeline shows no steady growth."
	case risen > 0:
		return "Up by " + display.Bytes(risen) + " between two graphs, which cannot tell whether that goes on."
	case r == nil:
		return "This is one moment, so it cannot tell what is growing."
	}
	moments := in.Heap.Timeline.Moments
	length := growth.Duration(moments[len(moments)-1].Elapsed - moments[0].Elapsed)
	var rate float64
	for _, p := range growing {
		rate += p.rate
	}
	switch {
	case rate > 0:
		verdict := "Growing by " + growth.Rate(rate)
		if left, ok := growth.UntilLimit(&in.process, rate); ok && left > 0 && !in.Ended {
			verdict += ", which reaches the limit in " + growth.Duration(left) + " at the latest"
		}
		return verdict + "."
	case !r.HeapJudged:
		return fmt.Sprintf("Too short to tell what is growing: that takes %d GCs over %s, and this has %d in %s.",
			growth.LeastCollections, growth.LeastDuration, r.Collections, length)
	case in.doubt != "":
		return in.doubt
	case r.Process != nil:
		return "Nothing is growing in the live heap over " + length + ", though RSS has risen by " + growth.Rate(r.Process.Rate) + "."
	}
	return "Nothing is growing over " + length + ". A leak under " + display.Bytes(r.Least) + ", or under the swings of its line, would not show."
}

func (in *inquiry) nextSteps(shown []*pile, growing int) []Detail {
	steps := []Detail{}
	addIf := func(holds bool, question, step string) {
		if holds {
			steps = append(steps, Detail{Label: question, Text: display.Safe(step)})
		}
	}
	someShown := func(test func(*pile) bool) bool { return slices.ContainsFunc(shown, test) }
	addIf(growing > len(shown), "What else grows?", fmt.Sprintf("%d more: allocprof explain -n 0 lists all.", growing-len(shown)))
	addIf(in.Held == nil && someShown(func(p *pile) bool {
		return p.part == "" && !p.site.offHeap || p.part == growth.PartName(index.PartStacks)
	}), "What holds it?", cmp.Or(in.ForHolders, "Run allocprof explain on a recording (ALLOCPROF_RECORD), or on the URL of allochttp.Handler."))
	addIf(someShown(func(p *pile) bool { return p.container != nil && len(p.rivals) > 0 }), "Which of them grows?",
		cmp.Or(in.ForRivals, "Save allocprof holders -o twice, some time apart, and compare with top -by holder -base."))
	addIf(growing == 0 && in.ForRivals != "" && in.report != nil && in.report.HeapJudged && shareASite(shown) && in.earlier() == nil,
		"Is one hidden by another from the same line?", in.ForRivals)
	switch {
	case in.report == nil:
		addIf(true, "Is it growing?", cmp.Or(in.ForGrowth, "Run allocprof explain on a recording (ALLOCPROF_RECORD), or on four or more snapshots."))
	case (!in.report.HeapJudged || in.doubt != "") && growing == 0:
		addIf(true, "Is it growing?", cmp.Or(in.ForGrowth, "Run for longer, or with a lower GOGC."))
	}
	return steps
}

// shareASite reports whether two containers are mostly filled from one line.
func shareASite(piles []*pile) bool {
	seen := map[site]bool{}
	for _, p := range piles {
		var sites tally[site]
		for _, s := range p.held {
			sites.add(s.site(), s.bytes)
		}
		for _, at := range sites.leading(1) {
			if seen[at] && at.origin != nil {
				return true
			}
			seen[at] = true
		}
	}
	return false
}

// routine notes are true of every input of their kind, or are said in other words.
var routine = []string{
	"Peak and lifetimes", "profiles are snapshots of one process", "The program ran on for", "while the last collection found",
	") ran from ", index.PinnedBy, "Goroutine stacks are estimated", "Add seconds=N", "The timeline follows only", "a step that has no name",
	"of recent memory as freed",
}

func (in *inquiry) notes() []string {
	notes := []string{}
	if end := &in.process.End; in.Ended && in.process.Known() && end.ListedHeap > (end.Live+end.Recent)/4*5+leastInPart {
		notes = append(notes, "The sizes at the top are from up to a second before the end. By then the heap had grown to "+display.Bytes(end.ListedHeap)+".")
	}
	for _, x := range []*index.Index{in.Heap, in.Held} {
		if x == nil {
			continue
		}
		for _, note := range x.Notes {
			isRoutine := slices.ContainsFunc(routine, func(words string) bool { return strings.Contains(note, words) })
			if note = display.Safe(note); !isRoutine && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	const mostNotes = 4
	if len(notes) > mostNotes {
		notes = append(notes[:mostNotes-1], fmt.Sprintf("There are %d more notes, which allocprof top and holders print.", len(notes)-mostNotes+1))
	}
	return notes
}
