// Package frametable numbers the distinct frames of a profile, so that a writer
// does its work once for each and not once for each use.
package frametable

import "github.com/allocprof/allocprof/stackcollect"

// Table numbers frames from 0 in order of first use. The zero Table is ready.
type Table struct {
	// Frames is indexed by number.
	Frames []stackcollect.Frame

	// An address nearly always identifies its frame, and is much cheaper to
	// hash than two strings. It does not where there is none, where inlined
	// calls share it, or where profiles of different builds were merged.
	byAddress map[uint64]int
	others    map[stackcollect.Frame]int
}

// Number returns f's number. A frame not seen before gets the next one.
func (t *Table) Number(f *stackcollect.Frame) int {
	n, taken := t.byAddress[f.PC]
	if taken && t.Frames[n] == *f {
		return n
	}
	if t.byAddress == nil {
		t.byAddress, t.others = map[uint64]int{}, map[stackcollect.Frame]int{}
	}
	if !taken {
		t.byAddress[f.PC] = len(t.Frames)
	} else if n, known := t.others[*f]; known {
		return n
	} else {
		t.others[*f] = len(t.Frames)
	}
	t.Frames = append(t.Frames, *f)
	return len(t.Frames) - 1
}
