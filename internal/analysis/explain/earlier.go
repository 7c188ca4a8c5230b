package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/allocprof/allocprof/internal/index"
)

// earlier is what an earlier graph had on each path, alone and with all below it.
type earlier struct {
	ago         time.Duration
	alone, with map[string]int64
}

// readEarlier returns nil if there is no earlier graph.
func (in *inquiry) readEarlier() *earlier {
	if in.Earlier == nil || in.Held == nil {
		return nil
	}
	x := in.Earlier()
	if x == nil {
		return nil
	}
	before := &earlier{in.Held.Start.Sub(x.Start), map[string]int64{}, map[string]int64{}}
	alone, with := map[*index.Holder]int64{}, map[*index.Holder]int64{}
	for _, e := range x.Entries() {
		alone[e.Holder] += x.Value(e, index.InuseSpace)
	}
	for h, bytes := range alone {
		for ; h != nil; h = h.Parent {
			with[h] += bytes
		}
	}
	for h, bytes := range with {
		path := h.String()
		before.alone[path] += alone[h]
		before.with[path] += bytes
	}
	return before
}

// rise returns what a container has gained since the earlier graph, if that is
// enough to stand out, or else 0.
func (in *inquiry) rise(p *pile) int64 {
	before := in.earlier()
	if before == nil || p.container == nil {
		return 0
	}
	then, now := before.alone, sum(p.held)
	if in.containers.isCollection[p.container] {
		then = before.with
	}
	if rise := now - then[p.container.String()]; rise >= max(now/10, leastBytes) {
		return rise
	}
	return 0
}

// thoseThatRose keeps the piles that have clearly gained, or all if none has.
func (in *inquiry) thoseThatRose(piles []*pile) []*pile {
	most := in.rise(slices.MaxFunc(piles, func(a, b *pile) int { return cmp.Compare(in.rise(a), in.rise(b)) }))
	return slices.DeleteFunc(piles, func(p *pile) bool { return p.container != nil && in.rise(p) < most/3 })
}
