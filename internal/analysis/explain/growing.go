package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/index"
)

// findGrowth gives each pile its rate.
func (in *inquiry) findGrowth() {
	if in.Heap == nil || in.Heap.Timeline == nil || len(in.Heap.Timeline.Moments) == 0 {
		return
	}
	in.report, in.doubt = judge(in.Heap, in.Filtered), in.mayDoubleAgain()
	for i := range in.report.Findings {
		if f := &in.report.Findings[i]; f.Entry != nil {
			in.chargeEntries(f)
		}
	}
	for i := range in.report.Findings {
		if f := &in.report.Findings[i]; f.Entry == nil {
			in.chargePart(f)
		}
	}
	for _, p := range in.piles {
		in.setApart(p)
		p.rivals = slices.DeleteFunc(p.rivals, func(rival *pile) bool { return rival.rate > 0 })
	}
}

// judge asks by line first. Of what is left it asks by stack, for a leak under the
// swings of its line, and then as a whole, for one spread thin over many lines.
// The entries of its findings are those of x.
func judge(x *index.Index, filtered bool) *growth.Report {
	original := map[*index.History]*index.Entry{}
	for _, e := range x.Entries() {
		original[e.History] = e
	}
	lines := x.Filter(index.Filter{SkipStandard: true})
	r := growth.Find(lines, growth.Options{By: index.ByLine, TypeApart: true, NoParts: filtered})
	for _, again := range []struct {
		filter index.Filter
		by     index.Key
	}{{index.Filter{}, index.ByStack}, {index.Filter{Hide: func(string) bool { return true }}, index.ByLine}} {
		rest := without(x, r.Findings).Filter(again.filter)
		for _, f := range growth.Find(rest, growth.Options{By: again.by, NoParts: true}).Findings {
			switch {
			case f.Entry == nil:
			case again.by == index.ByStack && takesOver(lines, &f):
			case again.by != index.ByStack && gainOf(x, &f) < float64(x.Total.LiveBytes())/10:
				// The whole has slight drifts that are no one's leak.
			default:
				r.Findings = append(r.Findings, f)
			}
		}
	}
	for _, f := range r.Findings {
		for i, e := range f.Entries {
			f.Entries[i] = original[e.History]
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b growth.Finding) int { return cmp.Compare(b.Rate, a.Rate) })
	return r
}

// takesOver reports whether a stack gains what others of its line and type lose, as
// when requests refresh a cache that was filled at the start. Only stacks that never
// rise count, since one that swings may be lower by chance.
func takesOver(x *index.Index, f *growth.Finding) bool {
	from, last := max(slices.Index(x.Timeline.Moments, f.Since), 0), len(x.Timeline.Moments)-1
	var lost int64
	for _, line := range x.GroupHistories(index.ByLine, true) {
		if !slices.ContainsFunc(line.Entries, func(e *index.Entry) bool { return e.History == f.Entry.History }) {
			continue
		}
		for _, e := range line.Entries {
			i := from
			for i < last && e.History.At(i+1) <= e.History.At(i) {
				i++
			}
			if i == last {
				lost += e.History.At(from) - e.History.At(last)
			}
		}
	}
	// Both are a few samples, so they may be far apart.
	return float64(lost) >= gainOf(x, f)/4
}

// without returns the entries of x that have a history and are in no finding.
func without(x *index.Index, findings []growth.Finding) *index.Index {
	found, kept := map[*index.History]bool{nil: true}, make([]bool, x.RowCount())
	for _, f := range findings {
		for _, e := range f.Entries {
			found[e.History] = true
		}
	}
	for _, e := range x.Entries() {
		for row := range x.Rows(e) {
			kept[row] = !found[e.History]
		}
	}
	return x.Derive(func(row index.RowID) bool { return kept[row] }, func(index.RowID, *index.Sum) {})
}

// gainOf returns the bytes that a finding has gained since it began.
func gainOf(x *index.Index, f *growth.Finding) float64 {
	moments := x.Timeline.Moments
	return min(f.Rate*(moments[len(moments)-1].Elapsed-f.Since.Elapsed).Seconds(), float64(f.Bytes))
}

func (in *inquiry) momentOf(f *growth.Finding) int {
	return max(slices.Index(in.Heap.Timeline.Moments, f.Since), 0)
}

// chargeEntries divides a finding among its entries by what each has gained, and
// charges the pile of each. Small gains are a neighbour's noise.
func (in *inquiry) chargeEntries(f *growth.Finding) {
	from, end := in.momentOf(f), len(in.Heap.Timeline.Moments)
	quarter := max((end-from)/4, 1)
	var gains []share
	var largest int64
	for _, e := range f.Entries {
		// The lows are compared, since a stack's churn lies on top of them.
		early, late := int64(math.MaxInt64), int64(math.MaxInt64)
		for i := range quarter {
			early, late = min(early, e.History.At(from+i)), min(late, e.History.At(end-1-i))
		}
		gains, largest = append(gains, share{in.heap, e, late - early}), max(largest, late-early)
	}
	if largest == 0 {
		gains = []share{{in.heap, f.Entries[0], 1}}
	}
	gains = slices.DeleteFunc(gains, func(s share) bool { return s.bytes <= largest/leastShare })
	all := float64(sum(gains))
	for _, s := range gains {
		part := float64(s.bytes) / all
		s.bytes = int64(part * gainOf(in.Heap, f))
		p := in.pileOfGain(s)
		if p.charge(f, part); !isRecycled(s) {
			p.grown = append(p.grown, s)
		}
	}
}

func (p *pile) charge(f *growth.Finding, part float64) {
	if p.rate += f.Rate * part; p.fastest == nil || f.Rate*part > p.rate/2 {
		p.fastest = f
	}
}

func (in *inquiry) pileOfGain(gain share) *pile {
	matches := in.matcher.find(gain)
	if matches == nil {
		p := in.pileOfUnheld(gain)
		if !slices.ContainsFunc(p.sampled, func(s share) bool { return s.Entry == gain.Entry }) {
			p.sampled = append(p.sampled, whole(gain.x, gain.Entry))
		}
		return p
	}
	var candidates tally[*pile]
	for _, m := range matches {
		candidates.add(in.pileOfHolder(m.Holder), m.bytes)
	}
	// The graph and the timeline are of different moments, so only shares compare.
	live := max(gain.History.At(len(in.Heap.Timeline.Moments)-1), gain.bytes, 1)
	p := in.choose(&candidates, float64(gain.bytes)/float64(live)*float64(candidates.total))
	for _, m := range matches {
		if in.pileOfHolder(m.Holder) == p {
			if p.paths == nil {
				p.paths = map[*index.Holder]bool{}
			}
			p.paths[m.Holder] = true
		}
	}
	return p
}

// choose returns the likeliest of the piles that could have gained so much. One
// graph cannot tell a leak from a cache of the same objects. An earlier one can;
// without it, the leak is taken to be the one whose size is nearest to the gain,
// and the others become its rivals.
func (in *inquiry) choose(candidates *tally[*pile], gain float64) *pile {
	able := candidates.ranked()
	least := min(gain/2, float64(candidates.of(able[0]))/4)
	able = slices.DeleteFunc(able, func(p *pile) bool { return float64(candidates.of(p)) < least })
	if len(able) > 1 {
		able = in.thoseThatRose(able)
	}
	distance := func(p *pile) float64 {
		if p.rate > 0 && slices.ContainsFunc(p.rivals, func(rival *pile) bool { return slices.Contains(able, rival) }) {
			return -1 // another stack of the same objects has chosen
		}
		return math.Abs(math.Log(float64(candidates.of(p)) / gain))
	}
	best := slices.MinFunc(able, func(a, b *pile) int { return cmp.Compare(distance(a), distance(b)) })
	for _, p := range able {
		if p != best && !slices.Contains(best.rivals, p) {
			best.rivals = append(best.rivals, p)
		}
	}
	return best
}

// chargePart gives the growth of a part of the process to the entries that have
// no history of their own: goroutines' stacks, and a recording's C blocks.
func (in *inquiry) chargePart(f *growth.Finding) {
	rest := in.pileOf(pileKey{part: f.Name})
	if f.Name == growth.SmallStacks || f.Name == growth.OutsideView {
		rest.rest = f.Bytes
	}
	var candidates tally[*pile]
	candidates.add(rest, max(rest.rest, 1))
	for _, p := range in.piles {
		switch {
		case f.Name == growth.PartName(index.PartStacks) && len(p.stacks) > 0:
			candidates.add(p, sum(p.stacks))
		case f.Name == growth.PartName(index.PartOutside) && p.site.offHeap && len(p.sampled) > 0 && p.sampled[0].History == nil:
			candidates.add(p, sum(p.sampled))
		}
	}
	// Goroutines that pile up have mostly shown it in the heap already.
	var growing tally[*pile]
	for _, p := range candidates.keys {
		if p.rate > 0 {
			growing.add(p, candidates.of(p))
		}
	}
	if gain := gainOf(in.Heap, f); float64(growing.total) < gain/2 {
		in.choose(&candidates, gain).charge(f, 1)
		return
	}
	for _, p := range growing.keys {
		p.charge(f, float64(growing.of(p))/float64(growing.total))
	}
}

// setApart leaves in a growing pile only the paths that grow, if those are the
// smaller part of it. A server's table of connections may hold a leak beside much else.
func (in *inquiry) setApart(p *pile) {
	grows := func(s share) bool { return p.paths[s.Holder] }
	steady := slices.DeleteFunc(slices.Clone(p.held), grows)
	if p.paths == nil || sum(steady) < sum(p.held)/2 {
		return
	}
	p.held, p.sampled = slices.DeleteFunc(p.held, func(s share) bool { return !grows(s) }), nil
	in.piles = append(in.piles, &pile{pileKey: p.pileKey, held: steady})
}
