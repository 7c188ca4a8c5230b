package stackcollect

import (
	"maps"
	"runtime"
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
	frames := map[uintptr]*Frame{}
	c.Each(func(site Site, sum Sum) {
		e := Entry{
			Type: site.Type, Tag: site.Tag, Labels: maps.Clone(site.Labels),
			Truncated: site.Truncated, OffHeap: site.OffHeap, Overflow: site.Overflow,
		}
		e.setSum(sum)
		if len(site.Stack) > 0 {
			e.Stack = make([]Frame, len(site.Stack))
		}
		for i, pc := range site.Stack {
			f := frames[pc]
			if f == nil {
				f = new(symbolize(pc))
				frames[pc] = f
			}
			e.Stack[i] = *f
		}
		p.Entries = append(p.Entries, e)
		p.Total.Add(sum.Stats)
		p.Peak.add(sum.Peak, 1)
	})
	p.Sort()
	return p
}
