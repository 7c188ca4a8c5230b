package pprofheap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/internal/format"
	"github.com/allocprof/allocprof/internal/index"
)

// columns says which of a file's sample types each figure is read from.
type columns struct {
	at           map[index.Value]int // indexes into Sample.Value
	read, unread []memoryType
}

// memoryType is a sample type that counts bytes or objects.
type memoryType struct {
	name   string
	index  int
	figure index.Value
}

// stem is the name less its last word, which is all that differs between the
// bytes and the objects of one thing.
func (t memoryType) stem() string { return t.name[:strings.LastIndexAny(t.name, "_-")+1] }

func (t memoryType) isStandard() bool { return t.name == t.figure.String() }

// figureOf says what a sample type measures. Profilers agree on no names, so
// those that are not Go's are judged by their unit and their words.
func figureOf(t *profile.ValueType) (figure index.Value, isMemory bool) {
	inBytes := t.Unit == "bytes" || t.Unit == "byte"
	if figure, err := index.ParseValue(t.Type); err == nil {
		return figure, inBytes == figure.IsBytes()
	}
	words := strings.FieldsFunc(strings.ToLower(t.Type), func(r rune) bool { return !unicode.IsLetter(r) })
	says := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	live := says("inuse", "live", "retained")
	allocated := !live && says("alloc", "allocs", "allocated", "allocation", "allocations", "malloc")
	inObjects := t.Unit == "objects" || t.Unit == "count" && (live || allocated || says("objects", "heap"))
	switch {
	case inBytes && allocated:
		return index.AllocSpace, true
	case inBytes:
		return index.InuseSpace, true
	case allocated:
		return index.AllocObjects, inObjects
	}
	return index.InuseObjects, inObjects
}

func memoryTypes(p *profile.Profile) (types []memoryType) {
	for i, t := range p.SampleType {
		if figure, isMemory := figureOf(t); isMemory {
			types = append(types, memoryType{t.Type, i, figure})
		}
	}
	return types
}

// HasMemory reports whether any sample type counts bytes or objects.
func HasMemory(p *profile.Profile) bool { return len(memoryTypes(p)) > 0 }

// columnsOf chooses among the sample types, and returns the figure to show: the
// one that wanted names, or the file's choice if that is empty.
func columnsOf(p *profile.Profile, wanted string) (columns, index.Value, error) {
	types := memoryTypes(p)
	var all, names []string
	for _, t := range p.SampleType {
		all = append(all, t.Type+"/"+t.Unit)
		if figure, err := index.ParseValue(t.Type); err == nil && figure.IsBytes() && t.Unit != "bytes" && t.Unit != "byte" {
			return columns{}, 0, fmt.Errorf("the unit of %s is %.40q, not bytes", t.Type, t.Unit)
		}
	}
	for _, t := range types {
		names = append(names, t.name)
	}
	named := slices.Index(names, wanted)
	if named < 0 {
		named = slices.Index(names, p.DefaultSampleType)
	}
	// Where several types give one figure, the named one wins, then its partner.
	rank := func(t memoryType) int {
		return slices.Index([]bool{named >= 0 && t.name == names[named], named >= 0 && t.stem() == types[named].stem(), t.isStandard(), true}, true)
	}
	c := columns{at: map[index.Value]int{}}
	for _, t := range slices.SortedStableFunc(slices.Values(types), func(a, b memoryType) int { return cmp.Compare(rank(a), rank(b)) }) {
		if c.has(t.figure) {
			c.unread = append(c.unread, t)
		} else {
			c.at[t.figure], c.read = t.index, append(c.read, t)
		}
	}
	figure, err := index.ParseValue(wanted)
	switch {
	case !c.hasLive() && !c.hasAllocated():
		return c, 0, fmt.Errorf("this pprof profile measures %.200q, not memory: read it with 'go tool pprof'", strings.Join(all, ", "))
	case err == nil:
		return c, figure, nil
	case wanted != "" && !slices.Contains(names, wanted):
		return c, 0, format.UnknownValueError{Name: wanted, SampleTypes: names}
	case named >= 0:
		return c, types[named].figure, nil
	}
	usual := []index.Value{index.InuseSpace, index.AllocSpace, index.InuseObjects, index.AllocObjects}
	return c, usual[slices.IndexFunc(usual, c.has)], nil
}

// areGos reports whether the file has the four sample types of Go's heap profile.
func (c columns) areGos() bool {
	return len(c.read) == 4 && !slices.ContainsFunc(c.read, func(t memoryType) bool { return !t.isStandard() })
}

func (c columns) has(v index.Value) bool {
	_, found := c.at[v]
	return found
}

func (c columns) hasLive() bool {
	return c.has(index.InuseSpace) || c.has(index.InuseObjects)
}

func (c columns) hasAllocated() bool {
	return c.has(index.AllocSpace) || c.has(index.AllocObjects)
}

func (c columns) usage(values []int64, objects, bytes index.Value) (u index.Usage) {
	if i, found := c.at[objects]; found {
		u.Objects = values[i]
	}
	if i, found := c.at[bytes]; found {
		u.Bytes = values[i]
	}
	return u
}

// sum returns a sample's figures. Before the first collection, all is recent.
func (c columns) sum(values []int64, beforeFirstGC bool) index.Sum {
	live := c.usage(values, index.InuseObjects, index.InuseSpace)
	allocated := c.usage(values, index.AllocObjects, index.AllocSpace)
	if !c.has(index.AllocObjects) {
		allocated.Objects = live.Objects
	}
	if !c.has(index.AllocSpace) {
		allocated.Bytes = live.Bytes
	}
	stats, recent := format.StatsOf(allocated, live), c.usage(values, index.RecentObjects, index.RecentSpace)
	if beforeFirstGC && !c.has(index.RecentSpace) {
		recent = index.Usage{Objects: stats.Frees, Bytes: stats.FreeBytes}
	}
	stats.Add(index.Stats{Frees: -recent.Objects, FreeBytes: -recent.Bytes, RecentObjects: recent.Objects, RecentBytes: recent.Bytes})
	return index.Sum{Stats: stats, Peak: c.usage(values, index.PeakObjects, index.PeakSpace)}
}

// notes says how the sample types were read, and which figures the file lacks.
func (c columns) notes() []string {
	var notes, renamed, unread []string
	for _, t := range c.read {
		// These two are what tcmalloc and pprof's legacy readers have always meant.
		if !t.isStandard() && t.name != "space" && t.name != "objects" {
			renamed = append(renamed, fmt.Sprintf("%.60s as %v", t.name, t.figure))
		}
	}
	for _, t := range c.unread {
		unread = append(unread, t.name)
	}
	sayIf := func(holds bool, sentence string) {
		if holds {
			notes = append(notes, sentence)
		}
	}
	countsObjects := c.has(index.AllocObjects) || c.has(index.InuseObjects)
	countsBytes := c.has(index.AllocSpace) || c.has(index.InuseSpace)
	sayIf(len(renamed) > 0, "The file's sample types are read so: "+strings.Join(renamed, ", ")+".")
	sayIf(len(unread) > 0, fmt.Sprintf("These sample types are left out, unless -value names one: %.300s.", strings.Join(unread, ", ")))
	sayIf(!c.hasAllocated(), format.LiveOnlyNote)
	sayIf(!c.hasLive(), "The file has allocated figures only; live ones read as 0.")
	sayIf(!countsObjects, "The file does not count objects.")
	sayIf(!countsBytes, "The file does not count bytes.")
	if c.hasLive() && c.hasAllocated() {
		sayIf(countsObjects && !c.has(index.InuseObjects), "The file does not count live objects.")
		sayIf(countsBytes && !c.has(index.InuseSpace), "The file does not count live bytes.")
		sayIf(countsObjects && !c.has(index.AllocObjects), "The file does not count allocated objects; the figure repeats the live one.")
		sayIf(countsBytes && !c.has(index.AllocSpace), "The file does not count allocated bytes; the figure repeats the live one.")
	}
	sayIf(c.has(index.PeakSpace), index.LifetimesLost)
	return notes
}
