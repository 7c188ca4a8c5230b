package alloctest

import (
	"fmt"
	"slices"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/internal/session/selfmap"
	"github.com/allocprof/allocprof/stackcollect"
)

// finding describes the leak: the growth of the culprits in the last round.
func (s *search) finding() *finding {
	culprits := s.culprits()
	found := &finding{rankBy: stackcollect.InuseSpace, runs: s.history.lastRuns(), profile: s.profile(culprits)}
	for _, at := range culprits {
		found.add(at, s.history.lastGrowth(at))
	}
	found.headline = "memory leak: " + found.amount(found.total()) + " per run"
	if s.tolerance > 0 {
		found.headline += ", over the tolerance of " + display.Count(int64(s.tolerance)) + " B"
	}
	found.headline += ", and still growing after " + plural(float64(s.history.latest().runs), "run")
	found.noteIf(slices.ContainsFunc(culprits, func(at *site) bool { return at.entryPoint != "" }),
		"A goroutine is counted as 2 KiB, the least that its stack takes.")
	found.noteIf(slices.ContainsFunc(culprits, func(at *site) bool {
		grown := s.history.lastGrowth(at)
		return at.inGoHeap() && maybeSharedBlocks(grown) && (grown.Objects%int64(found.runs) != 0 || !s.history.alwaysAlone())
	}), tinyNote)
	return found
}

// profile holds what the culprits had piled up at the end.
func (s *search) profile(culprits []*site) *stackcollect.Profile {
	last := s.history.latest()
	p := &stackcollect.Profile{
		Engine: session.Engine().Name, Rate: 1, Mappings: selfmap.Mappings(),
		Notes: []string{fmt.Sprintf("Only the leaked objects are listed, as of %d runs.", last.runs)},
	}
	for _, at := range culprits {
		e := stackcollect.Entry{Stack: at.stack, Type: at.typeName, OffHeap: at.offHeap, Truncated: at.cut}
		e.Allocs, e.AllocBytes = last.live[at].Objects, last.live[at].Bytes
		if at.entryPoint != "" {
			e.Type = "goroutine"
		}
		p.Entries = append(p.Entries, e)
		p.Total.Add(e.Stats)
	}
	p.Sort()
	return p
}
