package index

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Key says what to group entries by.
type Key string

// The keys. Any other that is valid is LabelPrefix and a label's name.
const (
	ByFunction Key = "func"
	ByLine     Key = "line"
	ByStack    Key = "stack"
	ByPackage  Key = "package"
	ByType     Key = "type"
	ByTag      Key = "tag"
	ByHolder   Key = "holder"

	LabelPrefix = "label:"
)

// ParseKey reads "func", "line", "stack", "package", "type", "tag", "holder" or "label:NAME".
func ParseKey(text string) (Key, error) {
	name, isLabel := strings.CutPrefix(text, LabelPrefix)
	if isLabel && name != "" || slices.Contains([]Key{ByFunction, ByLine, ByStack, ByPackage, ByType, ByTag, ByHolder}, Key(text)) {
		return Key(text), nil
	}
	return "", fmt.Errorf("unknown grouping %q: want func, line, stack, package, type, tag, holder or label:KEY", text)
}

// HasCallers reports whether a group's Cum can differ from its Flat.
func (k Key) HasCallers() bool { return k == ByFunction || k == ByLine || k == ByPackage }

// Group is the entries that share a key.
type Group struct {
	Name      string
	Stack     []uint32 // only when grouped by stack
	Flat, Cum Sum
	Holding
}

// Ranking chooses groups and their order. Its zero value is all, by live bytes.
type Ranking struct {
	Value      Value
	Cumulative bool
	Limit      int // 0 means all
	// Keep, unless nil, drops the groups for which all these values are 0.
	Keep []Value
	// Origins asks for each group's main type, and the line of the main module behind it.
	Origins bool
}

// Standing is what groups are ranked by.
type Standing struct {
	Flat, Cum int64 // of the ranking's value
	Stats     Stats // flat
}

// Compare puts the larger group first.
func (r *Ranking) Compare(a, b *Standing) int {
	flat, cum := cmp.Compare(Magnitude(b.Flat), Magnitude(a.Flat)), cmp.Compare(Magnitude(b.Cum), Magnitude(a.Cum))
	if r.Cumulative {
		flat = cum
	}
	return cmp.Or(flat, cum, CompareStats(a.Stats, b.Stats))
}

// Group adds entries up by a key, and returns the top groups and how many there
// are. It ranks first, so that only those need room for all their figures.
func (x *Index) Group(by Key, r Ranking) (top []Group, count int) {
	g := newGrouper(x, by)
	if by == ByHolder {
		g.heads, g.byHolder = x.holderHeads(r.Value), map[*Holder]uint32{}
	}
	for _, e := range x.Entries() {
		stats, value := x.Stats(e), x.Value(e, r.Value)
		kept := r.Keep == nil || slices.ContainsFunc(r.Keep, func(v Value) bool { return x.Value(e, v) != 0 })
		g.visit(e, func(group *candidate, isFlat bool) {
			group.Cum, group.kept = group.Cum+value, group.kept || kept
			if isFlat {
				group.Flat += value
				group.Stats.Add(stats)
			}
		})
	}
	kept := make([]uint32, 0, len(g.groups))
	for i := range g.groups {
		if g.groups[i].kept {
			kept = append(kept, uint32(i))
		}
	}
	chosen := best(r.Limit, len(kept), func(i int) *candidate { return &g.groups[kept[i]] }, func(a, b *candidate) int {
		if order := cmp.Or(r.Compare(&a.Standing, &b.Standing), strings.Compare(a.name, b.name)); order != 0 {
			return order
		}
		return x.compareStacks(a.stack(), b.stack())
	})
	top = make([]Group, len(chosen))
	for i, c := range chosen {
		top[i], c.placeUp = Group{Name: c.name, Stack: c.stack(), Holding: Holding{Holder: c.holder}}, int32(i+1)
	}
	for _, e := range x.Entries() {
		sum := x.Sum(e)
		g.visit(e, func(group *candidate, isFlat bool) {
			if group.placeUp > 0 {
				if top[group.placeUp-1].Cum.add(&sum, 1); isFlat {
					top[group.placeUp-1].Flat.add(&sum, 1)
				}
			}
		})
	}
	if by == ByHolder {
		g.describeHoldings(top, r.Value)
	} else if r.Origins {
		g.describeOrigins(top, r.Value)
	}
	return top, len(kept)
}

type candidate struct {
	Standing
	name      string
	stackOf   *Entry  // when grouped by stack
	holder    *Holder // when grouped by holder
	lastVisit uint32  // so that recursion counts once
	placeUp   int32   // among the chosen, from 1
	kept      bool
}

func (c *candidate) stack() []uint32 {
	if c.stackOf == nil {
		return nil
	}
	return c.stackOf.ShownStack()
}

// grouper finds the groups that an entry is in.
type grouper struct {
	x      *Index
	by     Key
	groups []candidate
	visits uint32

	byName       map[string]uint32
	byAttributes map[*Attributes]uint32
	byFrame      []uint32 // a group, or when grouping by stack a line; from 1
	lines        map[Frame]uint32
	byStack      slots
	heads        map[*Holder]*holderNode
	byHolder     map[*Holder]uint32
	key          []uint32
}

func newGrouper(x *Index, by Key) *grouper {
	g := &grouper{x: x, by: by, byName: map[string]uint32{}, byAttributes: map[*Attributes]uint32{}, lines: map[Frame]uint32{}}
	if x.Len() > 0 && (by.HasCallers() || by == ByStack) {
		g.byFrame = make([]uint32, len(x.Frames))
	}
	if by == ByStack {
		g.groups = make([]candidate, 0, x.Len())
		g.byStack.reserve(x.Len())
	}
	return g
}

// visit calls f once for each group of e. One of them has its flat figures.
func (g *grouper) visit(e *Entry, f func(group *candidate, isFlat bool)) {
	if !g.by.HasCallers() {
		n := g.onlyGroup(e)
		f(&g.groups[n], true)
		return
	}
	g.visits++
	for depth, frame := range e.ShownStack() {
		if g.byFrame[frame] == 0 {
			g.byFrame[frame] = g.named(g.x.frameNameBy(g.by, frame)) + 1
		}
		if group := &g.groups[g.byFrame[frame]-1]; group.lastVisit != g.visits {
			group.lastVisit = g.visits
			f(group, depth == 0)
		}
	}
}

func (x *Index) frameNameBy(key Key, frame uint32) string {
	switch f := &x.Frames[frame]; {
	case key == ByPackage && frame != OverflowFrame:
		return packageOf(f.Function)
	case key == ByLine && f.File != "":
		return f.Name() + " " + f.File[strings.LastIndexByte(f.File, '/')+1:] + ":" + strconv.Itoa(f.Line)
	default:
		return f.Name()
	}
}

func (g *grouper) onlyGroup(e *Entry) uint32 {
	switch {
	case g.by == ByHolder:
		return g.ofHolder(e)
	case len(e.Stack) == 0 && e.Overflow:
		return g.named(OverflowName)
	case len(e.Stack) == 0 && g.by == ByStack:
		return g.named(UnknownName)
	case g.by == ByStack:
		return g.ofStack(e)
	}
	n, known := g.byAttributes[e.Attributes]
	if !known {
		n = g.named(e.nameBy(g.by))
		g.byAttributes[e.Attributes] = n
	}
	return n
}

func (a *Attributes) nameBy(key Key) string {
	label := strings.TrimPrefix(string(key), LabelPrefix)
	switch _, err := ParseKey(string(key)); {
	case err != nil:
		return "(" + err.Error() + ")"
	case key == ByType:
		return cmp.Or(a.Type, UnknownName)
	case key == ByTag:
		return cmp.Or(a.Tag, NoneName)
	case a.Overflow:
		return OverflowName
	}
	return cmp.Or(a.Labels[label], a.Labels[Folded], NoneName)
}

func (g *grouper) named(name string) uint32 {
	n, known := g.byName[name]
	if !known {
		n = uint32(len(g.groups))
		g.groups, g.byName[name] = append(g.groups, candidate{name: name}), n
	}
	return n
}

// ofStack goes by source line: one line may have several addresses.
func (g *grouper) ofStack(e *Entry) uint32 {
	g.key = g.key[:0]
	for _, frame := range e.ShownStack() {
		if g.byFrame[frame] == 0 {
			line := g.x.Frames[frame].SourceLine()
			g.lines[line] = cmp.Or(g.lines[line], uint32(len(g.lines)+1))
			g.byFrame[frame] = g.lines[line]
		}
		g.key = append(g.key, g.byFrame[frame])
	}
	hash := hashStack(g.key)
	n, found := g.byStack.find(hash, func(n uint32) bool {
		return slices.EqualFunc(g.groups[n].stack(), g.key, func(frame, line uint32) bool { return g.byFrame[frame] == line })
	})
	if !found {
		n = uint32(len(g.groups))
		g.byStack.insert(hash, len(g.groups))
		g.groups = append(g.groups, candidate{name: g.x.Frames[e.Stack[0]].Name(), stackOf: e})
	}
	return n
}

// SourceLine returns f without what depends on the build, if it has a name.
func (f *Frame) SourceLine() Frame {
	line := Frame{Function: f.Function, File: f.File, Line: f.Line}
	if f.Function == "" {
		line.PC = f.PC
	}
	return line
}

// packageOf returns the import path in a Go function's name.
func packageOf(function string) string {
	// Type arguments and receivers may hold slashes and dots of their own.
	if i := strings.IndexAny(function, "[("); i >= 0 {
		function = function[:i]
	}
	lastElement := strings.LastIndexByte(function, '/') + 1
	dot := strings.IndexByte(function[lastElement:], '.')
	if dot <= 0 {
		return UnknownName
	}
	// The linker escapes dots in the last element, as in gopkg.in/yaml%2ev3.
	return strings.ReplaceAll(function[:lastElement+dot], "%2e", ".")
}
