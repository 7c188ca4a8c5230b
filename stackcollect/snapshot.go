package stackcollect

import (
	"maps"
	"runtime"
	"slices"
)

// CallerFrame names an address that runtime.Callers returned in this process.
func CallerFrame(pc uintptr) Frame {
	f, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	if f.Function == "" {
		return Frame{PC: uint64(pc)}
	}
	return Frame{
		PC:       uint64(f.PC),
		Function: f.Function,
		File:     f.File,
		Line:     f.Line,
		Offset:   uint32(f.PC - f.Entry),
		Inlined:  f.Func == nil,
	}
}

// Each calls visit with every site and its figures so far, in no fixed order,
// and with no lock held. The site's stack and labels are read-only.
func (c *Collector) Each(visit func(Site, Sum)) {
	c.flushStripes()
	var overflow Sum
	var sums []Sum
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		records := s.records
		sums = sums[:0]
		for _, r := range records {
			sums = append(sums, r.total())
		}
		s.mu.Unlock()
		for j, r := range records {
			if r.site.Overflow {
				overflow.add(&sums[j], 1)
			} else {
				visit(r.site, sums[j])
			}
		}
	}
	if overflow != (Sum{}) {
		visit(Site{Overflow: true}, overflow)
	}
}

// Profile returns what has been counted so far. It calls symbolize once for
// each distinct address; nil means [CallerFrame].
func (c *Collector) Profile(symbolize func(pc uintptr) Frame) *Profile {
	if symbolize == nil {
		symbolize = CallerFrame
	}
	p := &Profile{Rate: max(c.Rate, 1), Entries: make([]Entry, 0, c.stacks.Load()+1)}
	frames := frameCache{symbolize: symbolize}
	numbers := make([][]uint32, 0, cap(p.Entries))
	c.Each(func(site Site, sum Sum) {
		p.Entries = append(p.Entries, Entry{
			Type: site.Type, Tag: site.Tag, Labels: maps.Clone(site.Labels),
			Truncated: site.Truncated, OffHeap: site.OffHeap, Overflow: site.Overflow,
		})
		p.Entries[len(p.Entries)-1].setSum(sum)
		numbers = append(numbers, frames.number(site.Stack))
		p.Total.Add(sum.Stats)
		p.Peak.add(sum.Peak, 1)
	})
	// Sorting by the frames themselves would take as long as all the rest.
	ranks := frames.ranks()
	keys := make([]Stats, len(p.Entries))
	for i := range keys {
		keys[i], p.Entries[i].Stack = p.Entries[i].Stats, frames.stack(numbers[i])
		for j, n := range numbers[i] {
			numbers[i][j] = ranks[n]
		}
	}
	sortEntriesByIndex(p.Entries, func(a, b int32) int {
		if order := compareStats(keys[a], keys[b]); order != 0 {
			return order
		}
		if order := slices.Compare(numbers[a], numbers[b]); order != 0 {
			return order
		}
		return compareEntries(&p.Entries[a], &p.Entries[b])
	})
	return p
}

func (r *record) total() Sum {
	total := r.sum
	if r.weighted != nil {
		total.Add(r.weighted.total())
	}
	// A free may get here before the stripe that holds its allocation.
	total.Frees, total.FreeBytes = min(total.Frees, total.Allocs), min(total.FreeBytes, total.AllocBytes)
	return total
}
