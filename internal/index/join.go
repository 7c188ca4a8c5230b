package index

import (
	"slices"
)

// Join adds up windows of programs that were built from one source tree, such as
// the tests of several packages. Unlike [Merge] it never takes a line to have
// moved, and it keeps lifetimes. The peak is the sum of the windows' own.
func Join(all ...*Index) *Index {
	if len(all) == 1 {
		return all[0]
	}
	c := &combiner{Builder: NewBuilder(0), facts: Facts{Engine: all[0].Engine, Rate: all[0].Rate, Program: all[0].Program, HasPeak: all[0].HasPeak}}
	var stack []uint32
	for _, x := range all {
		c.addFacts(&x.Facts, 1)
		c.facts.AddBenchmarks(x.Benchmarks...)
		numbers := make([]uint32, len(x.Frames))
		for i, f := range x.Frames {
			numbers[i] = c.Frame(f)
		}
		for _, e := range x.Entries() {
			stack = stack[:0]
			for _, frame := range e.Stack {
				stack = append(stack, numbers[frame])
			}
			for row := range x.Rows(e) {
				c.Add(c.Row(stack, *e.Attributes, x.Size(row)), x.Figures(row))
			}
		}
	}
	// One binary's id would pass for that of them all.
	if slices.ContainsFunc(all, func(x *Index) bool { return x.buildID() != all[0].buildID() }) {
		c.facts.Mappings = nil
	}
	c.facts.Peak = c.Index().Peak
	c.Index().Facts = c.facts
	return c.Index()
}
