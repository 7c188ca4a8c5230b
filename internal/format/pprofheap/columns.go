package pprofheap

import (
	"fmt"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/internal/format"
	"github.com/allocprof/allocprof/stackcollect"
)

// columns says where each figure is among a sample's values.
type columns map[stackcollect.Value]int

// aliases are the names that tcmalloc and pprof's legacy readers give to types.
var aliases = map[string]stackcollect.Value{
	"objects": stackcollect.InuseObjects,
	"space":   stackcollect.InuseSpace,
}

func columnsOf(p *profile.Profile) (columns, error) {
	c := columns{}
	var names []string
	for i, t := range p.SampleType {
		names = append(names, t.Type+"/"+t.Unit)
		value, isAlias := aliases[t.Type]
		if !isAlias {
			var err error
			if value, err = stackcollect.ParseValue(t.Type); err != nil {
				continue
			}
		}
		if value.IsBytes() && t.Unit != "bytes" && t.Unit != "byte" {
			return nil, fmt.Errorf("the unit of %s is %.40q, not bytes", t.Type, t.Unit)
		}
		c[value] = i
	}
	if !c.hasLive() && !c.hasAllocated() {
		return nil, fmt.Errorf("this pprof profile measures %.200q, not memory: read it with 'go tool pprof'", strings.Join(names, ", "))
	}
	return c, nil
}

func (c columns) has(v stackcollect.Value) bool {
	_, found := c[v]
	return found
}

func (c columns) hasLive() bool {
	return c.has(stackcollect.InuseSpace) || c.has(stackcollect.InuseObjects)
}

func (c columns) hasAllocated() bool {
	return c.has(stackcollect.AllocSpace) || c.has(stackcollect.AllocObjects)
}

func (c columns) usage(values []int64, objects, bytes stackcollect.Value) (u stackcollect.Usage) {
	if i, found := c[objects]; found {
		u.Objects = values[i]
	}
	if i, found := c[bytes]; found {
		u.Bytes = values[i]
	}
	return u
}

func (c columns) sum(values []int64) stackcollect.Sum {
	live := c.usage(values, stackcollect.InuseObjects, stackcollect.InuseSpace)
	allocated := c.usage(values, stackcollect.AllocObjects, stackcollect.AllocSpace)
	if !c.has(stackcollect.AllocObjects) {
		allocated.Objects = live.Objects
	}
	if !c.has(stackcollect.AllocSpace) {
		allocated.Bytes = live.Bytes
	}
	return stackcollect.Sum{Stats: format.StatsOf(allocated, live), Peak: c.usage(values, stackcollect.PeakObjects, stackcollect.PeakSpace)}
}

// notes says which figures the file lacks.
func (c columns) notes() []string {
	var notes []string
	switch {
	case !c.hasAllocated():
		notes = append(notes, format.LiveOnlyNote)
	case !c.hasLive():
		notes = append(notes, "The file has allocated figures only; live ones read as 0.")
	}
	switch {
	case !c.has(stackcollect.AllocObjects) && !c.has(stackcollect.InuseObjects):
		notes = append(notes, "The file does not count objects.")
	case !c.has(stackcollect.AllocSpace) && !c.has(stackcollect.InuseSpace):
		notes = append(notes, "The file does not count bytes.")
	}
	if c.has(stackcollect.PeakSpace) {
		notes = append(notes, "Lifetimes are not read back from pprof files; JSON keeps them.")
	}
	return notes
}

// DefaultValue returns the figure that a heap profile asks to be shown by: that
// of Go's allocs profile is allocated bytes.
func DefaultValue(p *profile.Profile) stackcollect.Value {
	c, _ := columnsOf(p)
	if value, err := stackcollect.ParseValue(p.DefaultSampleType); err == nil && c.has(value) {
		return value
	}
	for _, value := range []stackcollect.Value{stackcollect.InuseSpace, stackcollect.AllocSpace, stackcollect.InuseObjects} {
		if c.has(value) {
			return value
		}
	}
	return stackcollect.AllocObjects
}
