package stackcollect

import (
	"cmp"
	"slices"
)

// Top returns the n entries with the most of a value, in that order, or all of
// them if n <= 0. In a diff, the largest changes of either sign come first.
// Total still covers the whole profile.
func (p *Profile) Top(n int, by Value) *Profile {
	top := *p
	top.Entries = slices.Clone(p.Entries)
	sortEntries(top.Entries, func(a, b *Entry) int {
		if c := cmp.Compare(by.magnitude(&b.Stats, &b.Peak), by.magnitude(&a.Stats, &a.Peak)); c != 0 {
			return c
		}
		return compareEntries(a, b)
	})
	if n > 0 && n < len(top.Entries) {
		top.Omitted += len(top.Entries) - n
		// What the rest say of the table's limits must not go with them.
		top.Notes = append(limitCaveats(top.Entries[n:]), top.Notes...)
		top.Entries = slices.Clone(top.Entries[:n])
	}
	return &top
}

// Filter returns the entries that keep accepts. Total and Peak cover only them.
func (p *Profile) Filter(keep func(*Entry) bool) *Profile {
	kept := *p
	kept.Entries, kept.Total, kept.Peak, kept.Omitted, kept.UnplacedObjects = nil, Stats{}, Usage{}, 0, 0
	for i := range p.Entries {
		if e := &p.Entries[i]; keep(e) {
			kept.Entries = append(kept.Entries, *e)
			kept.Total.Add(e.Stats)
			kept.Peak.add(e.Peak, 1)
		}
	}
	return &kept
}
