package reasons

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// slicesRegrown takes the appends of one type together, since several lines may
// fill one slice.
func (a *Analysis) slicesRegrown(sites []*site) (found []Reason) {
	appends := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return s.Op != index.OpAppend || !s.isInReach() })
	for len(appends) > 0 {
		var alike []*site
		first := appends[0]
		appends = slices.DeleteFunc(appends, func(s *site) bool {
			isAlike := s.typeName == first.typeName && s.Element == first.Element
			if isAlike {
				alike = append(alike, s)
			}
			return isAlike
		})
		if r := a.regrownByTurns(alike); r != nil {
			found = append(found, *r)
		} else if r := a.regrownTogether(alike); r != nil {
			found = append(found, *r)
		} else {
			for _, s := range alike {
				if g := s.growth(); g.matters() {
					found = append(found, a.sliceReason(s, &g))
				}
			}
		}
	}
	return found
}

func largestOf(sites []*site) *site {
	return slices.MaxFunc(sites, func(a, b *site) int { return cmp.Compare(a.total.AllocBytes, b.total.AllocBytes) })
}

// regrownByTurns looks in the whole profile for the steps that a line lacks. It
// returns nil unless a few lines, which are all that append this type, have each.
func (a *Analysis) regrownByTurns(sites []*site) *Reason {
	const mostLines = 6
	s := largestOf(sites)
	if s.Count == 0 || s.callee != "" || s.hasKnownSteps() {
		return nil
	}
	if a.appends == nil {
		var charges []Charge
		for _, e := range a.x.Entries() {
			if e.Request.Op == index.OpAppend {
				charges = append(charges, Charge{Entry: e})
			}
		}
		a.appends = map[string][]*site{}
		for _, other := range sitesOf(a.x, charges) {
			a.appends[other.typeName] = append(a.appends[other.typeName], other)
		}
	}
	others := slices.DeleteFunc(slices.Clone(a.appends[s.typeName]), func(other *site) bool { return other.siteKey == s.siteKey || other.Element != s.Element })
	all := joined(append([]*site{s}, others...)...)
	g := all.growth()
	if len(others) >= mostLines || !all.hasKnownSteps() || !g.matters() {
		return nil
	}
	var places []string
	for _, other := range others {
		places = append(places, fmt.Sprintf("%s:%d", path.Base(other.file), other.line))
	}
	r := a.sliceReason(all, &g)
	r.Finding = "together with " + strings.Join(places, ", ") + ", " + r.Finding
	return &r
}

// regrownTogether returns nil unless the sites explain much more as one than apart.
func (a *Analysis) regrownTogether(sites []*site) *Reason {
	var apart int64
	var lines []string
	for _, s := range sites {
		apart, lines = apart+s.growth().thrown.Bytes, append(lines, strconv.Itoa(s.line))
	}
	all := joined(sites...)
	all.line, all.Count = largestOf(sites).line, 0 // they may be different slices
	g := all.growth()
	if len(sites) < 2 || !g.matters() || g.thrown.Bytes <= apart+apart/4 {
		return nil
	}
	r := a.sliceReason(all, &g)
	if lines = slices.Compact(lines); len(lines) > 1 {
		r.Finding = "if lines " + strings.Join(lines, ", ") + " fill the same slice, " + r.Finding
	}
	return &r
}

func (a *Analysis) sliceReason(s *site, g *growth) Reason {
	bound, ask := "", "Make it with its final length as the capacity"
	if !s.hasKnownSteps() {
		bound = "up to "
	}
	if s.isBuffer {
		ask = "Call Grow with the final length"
	}
	if s.Element > 0 {
		ask += " (" + finalLengths(g, s) + ")"
	}
	r := Reason{
		Line: s.line, Kind: Regrowth,
		Finding: fmt.Sprintf("%s%s of the %s of %s is thrown away as it grows.", bound, display.Percent(g.thrown.Bytes, g.made.Bytes), a.bytes(g.made.Bytes), s.noun("the slice")),
		Fixes:   []Fix{{Change: ask, Saves: g.thrown, AtMost: bound != ""}},
	}
	if bound != "" {
		r.Fixes[0].Saves.Bytes += g.spareAtMost(s)
	}
	if size, saves := bestFixedSize(s.sizes, g); bound == "" && len(g.ended) > 1 && saves.Bytes > 0 && saves.Objects > 0 {
		r.Fixes = append(r.Fixes, Fix{Change: "Or start each at a capacity of " + display.Count(capacityOf(size, s.Request)), Saves: saves})
	}
	return r
}

// finalLengths says how many elements the slices ended with.
func finalLengths(g *growth, s *site) string {
	ends := g.ended.sizes()
	largest := capacityOf(ends[len(ends)-1], s.Request)
	if len(ends) > 1 {
		if half := capacityOf(g.medianEnd(), s.Request); half < largest {
			return fmt.Sprintf("half fit in %s, all in %s", display.Count(half), display.Count(largest))
		}
	}
	sizes := s.sizes.sizes()
	if before := slices.IndexFunc(sizes, func(size int64) bool { return nextSize(size, s.Request) == ends[0] }); before >= 0 && len(ends) == 1 && s.Count == 1 {
		if least := capacityOf(sizes[before], s.Request) + 1; least < largest {
			return display.Count(least) + " to " + display.Count(largest)
		}
	}
	return "at most " + display.Count(largest)
}

func (g *growth) medianEnd() (size int64) {
	var seen int64
	for _, size = range g.ended.sizes() {
		if seen += g.ended[size].objects; 2*seen >= g.slices {
			break
		}
	}
	return size
}

// bestFixedSize returns the first array that saves the most bytes if every slice
// starts with it, and grows from there as before.
func bestFixedSize(h histogram, g *growth) (best int64, saves index.Usage) {
	var upTo index.Usage
	for _, size := range h.sizes() {
		upTo.Add(index.Usage{Objects: h[size].objects, Bytes: h[size].objects * size})
		if bytes := upTo.Bytes - g.slices*size; bytes >= saves.Bytes && g.slices <= upTo.Bytes/size {
			best, saves = size, index.Usage{Objects: upTo.Objects - g.slices, Bytes: bytes}
		}
	}
	return best, saves
}
