package stackcollect

import "github.com/allocprof/allocprof/internal/index"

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
	RecentSpace
	RecentObjects
)

// ParseValue is the inverse of [Value.String].
func ParseValue(name string) (Value, error) {
	value, err := index.ParseValue(name)
	return Value(value), err
}

// String returns the value's name, such as "inuse_space".
func (v Value) String() string { return index.Value(v).String() }

// IsBytes reports whether the value counts bytes rather than objects.
func (v Value) IsBytes() bool { return index.Value(v).IsBytes() }

// Of returns the selected figure of s.
func (v Value) Of(s Sum) int64 { return index.Value(v).Of(indexSum(s)) }
