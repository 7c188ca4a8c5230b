// Package reader turns the hooked runtime's table into a collector's
// entries, the same way inside the program and from a recording of it.
package reader

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/pcindex"
	"github.com/allocprof/allocprof/internal/names/stacks"
	"github.com/allocprof/allocprof/internal/stream"
	"github.com/allocprof/allocprof/stackcollect"
)

// Program names the addresses in a table.
type Program struct {
	// Bias is subtracted from the table's addresses before they are used here.
	Bias uint64
	// Expand appends an address for each call at a return address.
	Expand func(calls []uintptr, pc uintptr) []uintptr
	Frame  func(pc uintptr) stackcollect.Frame
	Image  alloctype.Image
}

// Reader reads one table, any number of times.
type Reader struct {
	// NoBookkeeping is as in engine.Config. Set it before the first Read.
	NoBookkeeping bool

	program Program
	cleaner *stacks.Cleaner
	namer   *alloctype.Namer
	index   pcindex.Index
	calls   [][]uintptr // by number in index
	labels  map[table.Text]map[string]string
	tags    map[table.Text]string

	reads   int
	sites   []namedSite
	counts  []table.Counts
	pcs     []uint64
	logical []uintptr
}

type namedSite struct {
	stackcollect.Site
	size         int64
	own, damaged bool
}

// New returns a Reader that keeps depth frames.
func New(program Program, depth int) *Reader {
	return &Reader{
		program: program,
		cleaner: stacks.NewCleaner(depth, program.Frame),
		namer:   alloctype.NewNamer(program.Image),
		labels:  map[table.Text]map[string]string{},
		tags:    map[table.Text]string{},
	}
}

// Read adds the table's figures so far to into.
func (r *Reader) Read(view *table.View, into stream.Sink) engine.Facts {
	sites := view.Sites()
	// Most tables are read once, and keeping their names would be a waste.
	if r.reads++; r.reads > 1 {
		for i := len(r.sites); i < len(sites); i++ {
			named := r.name(view, &sites[i])
			named.Stack = slices.Clone(named.Stack)
			r.sites = append(r.sites, named)
		}
	}
	var peak table.Peak
	r.counts, peak = view.Count(r.counts, len(sites))
	facts := engine.Facts{Engine: stackcollect.EngineHooked, Rate: int(view.Header.Rate), HasPeak: true}
	if peak.Cycle != 0 {
		facts.PeakTime = time.Unix(0, peak.Time)
	}
	damaged := 0
	for i := range r.counts {
		var site namedSite
		if i < len(r.sites) {
			site = r.sites[i]
		} else {
			site = r.name(view, &sites[i])
		}
		observed, plausible := observe(&r.counts[i], site.size, facts.Rate)
		switch {
		case site.damaged || !plausible:
			damaged++
		case !site.own && observed.Allocs > 0:
			into.Add(site.Site, observed.Estimate())
		}
	}
	if lost := atomic.LoadUint64(&view.Header.Lost); lost > 0 {
		facts.Notes = append(facts.Notes, fmt.Sprintf("The profiler ran short of memory: %d samples are left out.", lost))
	}
	if damaged > 0 {
		facts.Notes = append(facts.Notes, fmt.Sprintf("%d damaged or half-written entries are left out.", damaged))
	}
	return facts
}

// largestTotal is more bytes than a program allocates in years, and leaves
// room to scale and add them.
const largestTotal = 1 << 60

func observe(c *table.Counts, size int64, rate int) (o stackcollect.Observed, plausible bool) {
	limit := largestTotal / uint64(max(size, int64(rate)))
	if max(c.Allocs, c.YoungFrees, c.Peak, slices.Max(c.Aged[:])) > limit/16 || c.AgeSum > limit {
		return o, false
	}
	o = stackcollect.Observed{Size: size, Rate: rate, Frees: int64(c.YoungFrees), PeakObjects: int64(c.Peak)}
	o.Lifetimes.Freed[0], o.Lifetimes.AgeSum = o.Frees, int64(c.AgeSum)
	for i, n := range c.Aged {
		o.Lifetimes.Freed[1+i] = int64(n)
		o.Frees += int64(n)
	}
	// A copy of a changing table may see an object's end before its start.
	o.Allocs = max(int64(c.Allocs), o.Frees, o.PeakObjects)
	return o, true
}

// name returns a site whose stack is valid until the next call.
func (r *Reader) name(view *table.View, s *table.Site) namedSite {
	if s.Size == 0 || s.Size > 1<<48 {
		return namedSite{damaged: true}
	}
	named := namedSite{size: int64(s.Size)}
	if s.Flags&table.SiteOverflow != 0 {
		named.Overflow = true
		return named
	}
	stackOK := r.expand(view, s)
	tag, tagOK := r.tag(view, s.Tag)
	labels, labelsOK := r.labelSet(view, s.Labels)
	if !stackOK || !tagOK || !labelsOK {
		return namedSite{damaged: true}
	}
	cleaned := r.cleaner.Clean(r.logical, s.Flags&table.SiteCut != 0)
	if named.own = cleaned.Own || cleaned.Bookkeeping && r.NoBookkeeping; named.own {
		return named
	}
	allocation := alloctype.Allocation{Stack: r.logical, Size: named.size}
	if s.Type != 0 {
		allocation.Passed = uintptr(s.Type - r.program.Bias)
	}
	named.Site = stackcollect.Site{
		Stack: cleaned.Stack, Truncated: cleaned.Truncated,
		Type: r.namer.Name(allocation), Tag: tag, Labels: labels,
	}
	return named
}

// expand sets r.logical to the site's stack, as runtime.Callers would give it.
func (r *Reader) expand(view *table.View, s *table.Site) (ok bool) {
	r.pcs, ok = view.Stack(r.pcs[:0], s)
	r.logical = r.logical[:0]
	for _, pc := range r.pcs {
		if s.Flags&table.SiteExpanded != 0 {
			r.logical = append(r.logical, uintptr(pc-r.program.Bias))
			continue
		}
		n := r.index.Number(pc)
		if n == len(r.calls) {
			r.calls = append(r.calls, r.program.Expand(nil, uintptr(pc-r.program.Bias)))
		}
		if calls := r.calls[n]; len(calls) == 1 { // the usual case, without a call to copy
			r.logical = append(r.logical, calls[0])
		} else {
			r.logical = append(r.logical, calls...)
		}
	}
	return ok
}

func (r *Reader) tag(view *table.View, at table.Text) (tag string, ok bool) {
	switch at {
	case table.NoText:
		return "", true
	case table.FoldedText:
		return stackcollect.FoldedTag, true
	}
	if tag, ok = r.tags[at]; !ok {
		text, valid := view.Text(at)
		if ok = valid && len(text) == 1 && len(r.tags) < table.TextLimit; ok {
			tag, r.tags[at] = text[0], text[0]
		}
	}
	return tag, ok
}

func (r *Reader) labelSet(view *table.View, at table.Text) (labels map[string]string, ok bool) {
	if labels, ok = r.labels[at]; ok || at == table.NoText {
		return labels, true
	}
	text, ok := view.Text(at)
	if at == table.FoldedText {
		text = []string{stackcollect.FoldedTag, stackcollect.FoldedTag}
	}
	if !ok || len(text)%2 != 0 || len(r.labels) > table.TextLimit {
		return nil, false
	}
	labels = map[string]string{}
	for pair := range slices.Chunk(text, 2) {
		labels[pair[0]] = pair[1]
	}
	r.labels[at] = labels
	return labels, true
}
