// Package reader turns the hooked runtime's table into the rows of an
// index, the same way inside the program and from a recording of it.
package reader

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/pcindex"
	"github.com/allocprof/allocprof/internal/names/stacks"
)

// Program names the addresses in a table.
type Program struct {
	// Bias is subtracted from the table's addresses before they are used here.
	Bias uint64
	// Expand appends an address for each call at a return address.
	Expand func(calls []uintptr, pc uintptr) []uintptr
	Frame  func(pc uintptr) index.Frame
	Image  alloctype.Image
}

// Reader reads one table, any number of times.
type Reader struct {
	// NoBookkeeping is as in engine.Config. Set it before the first Read.
	NoBookkeeping bool

	program Program
	into    *index.Builder
	cleaner *stacks.Cleaner
	namer   *alloctype.Namer
	numbers pcindex.Index
	calls   [][]uintptr // by number
	labels  map[table.Text]map[string]string
	tags    map[table.Text]string

	sites   []namedSite // by number in the table
	counts  []table.Counts
	pcs     []uint64
	logical []uintptr
}

// namedSite says where a site's counts go.
type namedSite struct {
	row   index.RowID
	state siteState
}

type siteState uint8

const (
	unnamed siteState = iota
	counted
	leftOut // it is the profiler's own
	damaged
)

// New returns a Reader that keeps depth frames.
func New(program Program, depth int, into *index.Builder) *Reader {
	return &Reader{
		program: program,
		into:    into,
		cleaner: stacks.NewCleaner(depth, program.Frame, into),
		namer:   alloctype.NewNamer(program.Image),
		labels:  map[table.Text]map[string]string{},
		tags:    map[table.Text]string{},
	}
}

// Read adds the table's figures so far to the builder. A site is named once,
// when it first has an allocation.
func (r *Reader) Read(view *table.View) {
	sites := view.Sites()
	if added := len(sites) - len(r.sites); added > 0 {
		r.into.Expect(added)
		r.sites = append(r.sites, make([]namedSite, added)...)
	}
	var peak table.Peak
	r.counts, peak = view.Count(r.counts, len(sites))
	facts := &r.into.Index().Facts
	facts.Engine, facts.Rate, facts.HasPeak = index.EngineHooked, int(view.Header.Rate), true
	if peak.Cycle != 0 {
		facts.PeakTime = time.Unix(0, peak.Time)
	}
	unreadable := 0
	for i := range r.counts {
		site := &r.sites[i]
		observed, plausible := observe(&r.counts[i], sites[i].Size, facts.Rate)
		if plausible && observed.Allocs > 0 && site.state == unnamed {
			*site = r.name(view, &sites[i])
		}
		switch {
		case site.state == damaged || !plausible:
			unreadable++
		case site.state == counted:
			r.into.Add(site.row, observed.Estimate())
		}
	}
	if lost := atomic.LoadUint64(&view.Header.Lost); lost > 0 {
		facts.Notes = append(facts.Notes, fmt.Sprintf("The profiler ran short of memory: %d samples are left out.", lost))
	}
	if unreadable > 0 {
		facts.Notes = append(facts.Notes, fmt.Sprintf("%d damaged or half-written entries are left out.", unreadable))
	}
}

// largestTotal is more bytes than a program allocates in years, and leaves
// room to scale and add them.
const largestTotal = 1 << 60

func observe(c *table.Counts, size uint64, rate int) (o index.Observed, plausible bool) {
	limit := largestTotal / max(size, uint64(rate))
	if size == 0 || size > 1<<48 || max(c.Allocs, c.YoungFrees, c.Peak, slices.Max(c.Aged[:])) > limit/16 || c.AgeSum > limit {
		return o, false
	}
	o = index.Observed{Size: int64(size), Rate: rate, Frees: int64(c.YoungFrees), PeakObjects: int64(c.Peak)}
	o.Lifetimes.Freed[0], o.Lifetimes.AgeSum = o.Frees, int64(c.AgeSum)
	for i, n := range c.Aged {
		o.Lifetimes.Freed[1+i] = int64(n)
		o.Frees += int64(n)
	}
	// A copy of a changing table may see an object's end before its start.
	o.Allocs = max(int64(c.Allocs), o.Frees, o.PeakObjects)
	return o, true
}

func (r *Reader) name(view *table.View, s *table.Site) namedSite {
	size := int64(s.Size)
	if s.Flags&table.SiteOverflow != 0 {
		return namedSite{r.into.Row(nil, index.Attributes{Overflow: true}, size), counted}
	}
	stackOK := r.expand(view, s)
	tag, tagOK := r.tag(view, s.Tag)
	labels, labelsOK := r.labelSet(view, s.Labels)
	if !stackOK || !tagOK || !labelsOK {
		return namedSite{state: damaged}
	}
	cleaned := r.cleaner.Clean(r.logical, s.Flags&table.SiteCut != 0)
	if cleaned.Own || cleaned.Bookkeeping && r.NoBookkeeping {
		return namedSite{state: leftOut}
	}
	allocation := alloctype.Allocation{Stack: r.logical, Size: size}
	if s.Type != 0 {
		allocation.Passed = uintptr(s.Type - r.program.Bias)
	}
	attributes := index.Attributes{Type: r.namer.Name(allocation), Tag: tag, Labels: labels, Truncated: cleaned.Truncated}
	return namedSite{r.into.Row(cleaned.Stack, attributes, size), counted}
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
		n := r.numbers.Number(pc)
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
		return index.Folded, true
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
		text = []string{index.Folded, index.Folded}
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
