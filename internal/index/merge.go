package index

import (
	"slices"
	"time"
)

// Merge adds profiles up, skipping nil ones. Peaks at different moments do not
// add up, so a merge of several has no peak and no lifetimes.
func Merge(all ...*Index) *Index {
	all = slices.DeleteFunc(slices.Clone(all), func(x *Index) bool { return x == nil })
	c := newCombiner(len(all))
	for _, x := range all {
		c.add(x, 1)
	}
	return c.finish()
}

// Diff returns x minus base, without the entries that did not change. Either
// may be nil.
func Diff(x, base *Index) *Index {
	if base == nil && x != nil {
		return changes(Merge(x))
	}
	c := newCombiner(2)
	c.add(x, 1)
	c.add(base, -1)
	return changes(c.finish())
}

func changes(x *Index) *Index {
	diff := *x
	diff.IsDiff, diff.order = true, []uint32{}
	for i, e := range x.Entries() {
		if x.Stats(e) != (Stats{}) {
			diff.order = append(diff.order, uint32(x.Position(i)))
		}
	}
	return &diff
}

// combiner adds and subtracts whole profiles.
type combiner struct {
	*Builder
	facts  Facts
	inputs int
	single bool
	lines  map[Frame]uint32
}

func newCombiner(inputs int) *combiner {
	return &combiner{Builder: NewBuilder(0), single: inputs == 1, lines: map[Frame]uint32{}}
}

// match returns the result's number for each of x's frames. That is what makes
// entries the same across builds.
func (c *combiner) match(x *Index) []uint32 {
	numbers := make([]uint32, len(x.Frames))
	for i, f := range x.Frames {
		number, known := c.lines[f.sourceLine()]
		if !known {
			number = c.Frame(f)
			c.lines[f.sourceLine()] = number
		}
		numbers[i] = number
	}
	return numbers
}

func (c *combiner) add(x *Index, sign int64) {
	if x == nil {
		return
	}
	if c.inputs++; c.inputs == 1 {
		c.Expect(x.Len())
		c.facts = Facts{Engine: x.Engine, Rate: x.Rate, BeforeFirstGC: x.BeforeFirstGC}
	}
	c.addFacts(&x.Facts, sign)
	numbers := c.match(x)
	var stack []uint32
	for _, e := range x.Entries() {
		stack = stack[:0]
		for _, frame := range e.Stack {
			stack = append(stack, numbers[frame])
		}
		combined := c.admit(stack, *e.Attributes)
		for row := range x.Rows(e) {
			var sum Sum
			if sum.add(new(x.Figures(row)), sign); !c.single {
				sum.Peak, sum.Lifetimes = Usage{}, Lifetimes{}
			}
			c.Add(c.rowOf(combined, x.Size(row)), sum)
		}
	}
}

func (c *combiner) addFacts(f *Facts, sign int64) {
	r := &c.facts
	if c.single {
		r.HasPeak, r.Peak, r.PeakTime = f.HasPeak, f.Peak, f.PeakTime
	}
	r.Total.add(f.Total, sign)
	r.Omitted += f.Omitted
	r.UnplacedObjects += sign * f.UnplacedObjects
	r.LiveIsNet = r.LiveIsNet || f.LiveIsNet
	r.AsOfLastGC = r.AsOfLastGC || f.AsOfLastGC
	r.BeforeFirstGC = r.BeforeFirstGC && f.BeforeFirstGC
	r.IsDiff = r.IsDiff || f.IsDiff
	if r.Engine != f.Engine {
		r.Engine = "mixed"
	}
	if r.Rate != f.Rate {
		r.Rate = 0
	}
	r.Mappings = appendMissing(r.Mappings, f.Mappings)
	r.Notes = appendMissing(r.Notes, f.Notes)
	switch {
	case f.Start.IsZero():
		r.Duration = max(r.Duration, f.Duration)
	case r.Start.IsZero():
		r.Start, r.Duration = f.Start, f.Duration
	default:
		ends := []time.Time{r.Start.Add(r.Duration), f.Start.Add(f.Duration)}
		if f.Start.Before(r.Start) {
			r.Start = f.Start
		}
		r.Duration = slices.MaxFunc(ends, time.Time.Compare).Sub(r.Start)
	}
}

func (c *combiner) finish() *Index {
	x := c.Index()
	x.Facts = c.facts
	return x
}

func appendMissing[T comparable](list, more []T) []T {
	present := make(map[T]bool, len(list))
	for _, item := range list {
		present[item] = true
	}
	for _, item := range more {
		if !present[item] {
			present[item] = true
			list = append(list, item)
		}
	}
	return list
}
