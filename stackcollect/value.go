package stackcollect

import (
	"fmt"
	"slices"
	"strings"
)

// Value selects one figure to rank or draw by.
type Value int

// The values, named as in pprof. The zero Value is live bytes.
const (
	InuseSpace Value = iota
	InuseObjects
	AllocSpace
	AllocObjects
	PeakSpace
	PeakObjects
	FreeSpace
	FreeObjects
)

var valueNames = []string{
	"inuse_space", "inuse_objects", "alloc_space", "alloc_objects",
	"peak_space", "peak_objects", "free_space", "free_objects",
}

// ParseValue is the inverse of [Value.String].
func ParseValue(name string) (Value, error) {
	if i := slices.Index(valueNames, name); i >= 0 {
		return Value(i), nil
	}
	return 0, fmt.Errorf("unknown value %q: want one of %s", name, strings.Join(valueNames, ", "))
}

// String returns the value's name, such as "inuse_space".
func (v Value) String() string {
	if v < 0 || int(v) >= len(valueNames) {
		return fmt.Sprintf("Value(%d)", int(v))
	}
	return valueNames[v]
}

// IsBytes reports whether the value counts bytes rather than objects.
func (v Value) IsBytes() bool {
	return v == InuseSpace || v == AllocSpace || v == PeakSpace || v == FreeSpace
}

// Of returns the selected figure of s.
func (v Value) Of(s Sum) int64 { return v.pick(&s.Stats, &s.Peak) }

func (v Value) pick(s *Stats, peak *Usage) int64 {
	switch v {
	case InuseSpace:
		return s.LiveBytes()
	case InuseObjects:
		return s.LiveObjects()
	case AllocSpace:
		return s.AllocBytes
	case AllocObjects:
		return s.Allocs
	case PeakSpace:
		return peak.Bytes
	case PeakObjects:
		return peak.Objects
	case FreeSpace:
		return s.FreeBytes
	case FreeObjects:
		return s.Frees
	}
	return 0
}

// magnitude ranks a diff's largest changes first, whichever way they go.
func (v Value) magnitude(s *Stats, peak *Usage) int64 {
	n := v.pick(s, peak)
	return max(n, -n)
}
