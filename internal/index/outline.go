package index

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// outline is what the profiles of one build show of its source.
type outline struct {
	// families has the functions whose names differ only in the compiler's
	// numbers, by that name without them, and then by file.
	families  map[string]map[string][]*function
	functions map[Frame]*function // by name and file
	names     map[string]bool
	exact     bool
}

type function struct {
	footprint          // its position is made of the numbers in its name
	name, family, file string
	startLine          int
	lines              map[int]*footprint
}

// outlineOf takes profiles that add up so many runs. Its figures are for one.
func outlineOf(runs int, profiles ...*Index) *outline {
	o := &outline{families: map[string]map[string][]*function{}, functions: map[Frame]*function{}, names: map[string]bool{}, exact: true}
	for _, x := range profiles {
		o.exact = o.exact && x.Rate == 1
		o.addProfile(x)
	}
	forOneRun := func(u Usage) Usage { return Usage{u.Objects / int64(runs), u.Bytes / int64(runs)} }
	for _, f := range o.functions {
		for _, line := range f.lines {
			line.allocated, line.own = forOneRun(line.allocated), forOneRun(line.own)
			f.add(line)
			maps.Copy(f.actions, line.actions)
		}
	}
	return o
}

func (o *outline) addProfile(x *Index) {
	type site struct {
		line       *footprint
		family     string
		lastAction string
	}
	sites := make([]site, len(x.Frames))
	for _, e := range x.Entries() {
		made, action := x.footprint(e), "new "+e.Type
		for depth, frame := range e.Stack {
			if made.own = (Usage{}); depth == 0 {
				made.own = made.allocated
			}
			s, f := &sites[frame], &x.Frames[frame]
			if f.Function == "" {
				action = UnknownName
				continue
			}
			if s.line == nil {
				in := o.function(f)
				s.line, s.family = in.line(f.Line), in.family
			}
			if s.line.add(&made); s.lastAction != action {
				s.line.actions[action], s.lastAction = true, action
			}
			action = s.family
		}
	}
}

func (x *Index) footprint(e *Entry) (sum footprint) {
	for row := range x.Rows(e) {
		stats, size := x.RowStats(row), x.Size(row)
		if size == 0 && stats.Allocs != 0 {
			size = Magnitude(stats.AllocBytes / stats.Allocs)
		}
		sum.add(&footprint{allocated: Usage{stats.Allocs, stats.AllocBytes}, smallest: size, largest: size})
		if x.Rate != 1 {
			sum.samples += x.rows.sampling.at(row).Samples
		}
	}
	return sum
}

func (o *outline) function(frame *Frame) *function {
	key := Frame{Function: frame.Function, File: frame.File}
	f := o.functions[key]
	if f == nil {
		f = &function{name: frame.Function, file: frame.File, lines: map[int]*footprint{}}
		f.family, f.position = cutNumbers(f.name)
		f.actions = map[string]bool{}
		if o.families[f.family] == nil {
			o.families[f.family] = map[string][]*function{}
		}
		o.families[f.family][f.file] = append(o.families[f.family][f.file], f)
		o.functions[key], o.names[f.name] = f, true
	}
	f.startLine = cmp.Or(f.startLine, frame.StartLine)
	return f
}

func (f *function) line(number int) *footprint {
	if f.lines[number] == nil {
		f.lines[number] = &footprint{actions: map[string]bool{}}
	}
	return f.lines[number]
}

// linesFrom returns f's lines in order, with their positions counted from origin.
func (f *function) linesFrom(origin int) (numbers []int, lines []*footprint) {
	numbers = slices.Sorted(maps.Keys(f.lines))
	for _, number := range numbers {
		f.lines[number].position = int64(number) - int64(origin)
		lines = append(lines, f.lines[number])
	}
	return numbers, lines
}

// numbered lists what comes before a number that the compiler counts up along
// the source, as in F.func2, F.func2.1, F.gowrap1, F-range1 and init.0.
var numbered = []string{".func", ".gowrap", ".deferwrap", "-range", "."}

// cutNumbers returns a function's name without the compiler's numbers, and those
// as one number that sorts as they do.
func cutNumbers(name string) (family string, position int64) {
	const bitsEach, mostNumbers = 15, 4
	// What follows the package is the programmer's, even if it is "func1".
	at := strings.LastIndexByte(name, '/') + 1
	at += strings.IndexByte(name[at:], '.') + 1
	kept, found := []byte(name[:at]), 0
	for rest := name[at:]; rest != ""; {
		end := strings.IndexAny(rest[1:], ".-") + 1
		if end == 0 {
			end = len(rest)
		}
		part, word := rest[:end], strings.TrimRight(rest[:end], "0123456789")
		if n, err := strconv.ParseUint(part[len(word):], 10, bitsEach); err == nil && found < mostNumbers && slices.Contains(numbered, word) {
			part, position, found = word+"#", position<<bitsEach|int64(n), found+1
		}
		kept, rest = append(kept, part...), rest[end:]
	}
	return string(kept), position
}
