package stackcollect

import (
	"fmt"
	"slices"
)

// Caveats returns what a reader must know before trusting the figures, one
// sentence each, ending with the profile's Notes.
func (p *Profile) Caveats() []string {
	var caveats []string
	sayIf := func(holds bool, sentence string) {
		if holds {
			caveats = append(caveats, sentence)
		}
	}
	recorded := p.Engine == EnginePlain || p.Engine == EngineHooked
	empty := recorded && !p.IsDiff && len(p.Entries)+p.Omitted == 0
	sayIf(empty && p.Rate != 1, "Nothing was sampled. Run more work in the window, or sample more often: sampler.Rate(1) records everything.")
	sayIf(empty && p.Rate == 1, "Nothing was sampled: no object reached the heap. Run more work in the window, and inside sampler.Scope if OnlyScoped is set.")
	sayIf(p.IsDiff, "Figures are differences between two profiles.")
	sayIf(p.LiveIsNet, "Live is net growth: frees of objects older than the window count against it.")
	sayIf(p.AsOfLastGC, "Live is as of the last collection; none was forced.")
	sayIf(p.Engine == EnginePlain, "Peak and lifetimes need the hooked build (allochook).")
	sayIf(p.UnplacedObjects > 0, fmt.Sprintf("%d tiny objects shared a block with another, and are in no entry's count.", p.UnplacedObjects))
	return slices.Concat(caveats, limitCaveats(p.Entries), p.Notes)
}

func limitCaveats(entries []Entry) (caveats []string) {
	var overflowed, folded int64
	for i := range entries {
		e := &entries[i]
		if e.Overflow {
			overflowed += e.Allocs
		}
		if e.Tag == FoldedTag || e.Labels[FoldedTag] != "" {
			folded += e.Allocs
		}
	}
	if overflowed != 0 {
		caveats = append(caveats, fmt.Sprintf("The table of stacks was full: %d allocations are in the overflow entry.", overflowed))
	}
	if folded != 0 {
		caveats = append(caveats, fmt.Sprintf("There were too many distinct tags or labels: %d allocations are under %s.", folded, FoldedTag))
	}
	return caveats
}
