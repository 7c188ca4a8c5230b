package stackcollect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Key says what to group entries by.
type Key string

// The keys, as [ParseKey] reads them. See also [ByLabel].
const (
	ByFunction Key = "func"
	ByStack    Key = "stack"
	ByPackage  Key = "package"
	ByType     Key = "type"
	ByTag      Key = "tag"
)

const labelKeyPrefix = "label:"

// The names of groups whose entries have none of their own.
const (
	unknownName  = "(unknown)"
	noneName     = "(none)"
	overflowName = "(overflow)"
)

// ByLabel groups by the value of one pprof label.
func ByLabel(name string) Key { return Key(labelKeyPrefix + name) }

// ParseKey reads "func", "stack", "package", "type", "tag" or "label:NAME".
func ParseKey(text string) (Key, error) {
	name, isLabel := strings.CutPrefix(text, labelKeyPrefix)
	if isLabel && name != "" || slices.Contains([]Key{ByFunction, ByStack, ByPackage, ByType, ByTag}, Key(text)) {
		return Key(text), nil
	}
	return "", fmt.Errorf("unknown grouping %q: want func, stack, package, type, tag or label:KEY", text)
}

// Group is the entries that share a key.
type Group struct {
	// Name is "(none)" for entries without the tag or label, "(unknown)" for
	// those without a type or stack, and "(overflow)" for the overflow entry.
	// A stack is named after its leaf.
	Name  string
	Stack []Frame // only when grouped by stack

	// Flat is what the group allocated itself. Cum adds what was allocated by
	// the calls it made, counting recursion once. They differ only for
	// functions and packages.
	Flat, Cum Sum
}

// Groups is the result of [Profile.Group].
type Groups []Group

// Group adds entries up by a key. The groups with the most live bytes come
// first, and their Flat figures add up to those of all entries.
func (p *Profile) Group(by Key) Groups {
	g := grouper{index: map[string]int{}}
	for i := range p.Entries {
		e := &p.Entries[i]
		sum := e.Sum()
		at := g.addEntry(e, by, &sum)
		g.groups[at].Flat.add(&sum, 1)
	}
	return g.groups.Top(0, InuseSpace)
}

// Top returns the n groups with the most of a flat value, or all if n <= 0.
func (gs Groups) Top(n int, by Value) Groups {
	return gs.top(n, by, func(g *Group) *Sum { return &g.Flat })
}

// TopCum is like Top for the cumulative value.
func (gs Groups) TopCum(n int, by Value) Groups {
	return gs.top(n, by, func(g *Group) *Sum { return &g.Cum })
}

func (gs Groups) top(n int, by Value, ranked func(*Group) *Sum) Groups {
	order := make([]*Group, len(gs))
	for i := range gs {
		order[i] = &gs[i]
	}
	larger := func(a, b *Sum) int {
		return cmp.Compare(by.magnitude(&b.Stats, &b.Peak), by.magnitude(&a.Stats, &a.Peak))
	}
	slices.SortStableFunc(order, func(a, b *Group) int {
		if c := cmp.Or(larger(ranked(a), ranked(b)), larger(&a.Cum, &b.Cum), compareStats(a.Flat.Stats, b.Flat.Stats)); c != 0 {
			return c
		}
		return cmp.Or(strings.Compare(a.Name, b.Name), compareStacks(a.Stack, b.Stack))
	})
	if n > 0 && n < len(order) {
		order = order[:n]
	}
	top := make(Groups, len(order))
	for i, g := range order {
		top[i] = *g
	}
	return top
}

type grouper struct {
	groups    Groups
	index     map[string]int
	lastEntry []*Entry // per group, so that an entry counts once in Cum
	frames    frameNumbers
	key       []byte
}

// addEntry adds sum to the Cum of every group that e is in, and returns the one
// whose Flat it belongs to.
func (g *grouper) addEntry(e *Entry, by Key, sum *Sum) int {
	name := func(f Frame) string {
		if by == ByPackage {
			return packageOf(f.Function)
		}
		return f.Name()
	}
	switch {
	case e.Overflow:
		return g.addCum(overflowName, e, sum)
	case by == ByType:
		return g.addCum(cmp.Or(e.Type, unknownName), e, sum)
	case by == ByTag:
		return g.addCum(cmp.Or(e.Tag, noneName), e, sum)
	case by != ByFunction && by != ByPackage && by != ByStack:
		value := e.Labels[strings.TrimPrefix(string(by), labelKeyPrefix)]
		return g.addCum(cmp.Or(value, e.Labels[FoldedTag], noneName), e, sum)
	case len(e.Stack) == 0:
		return g.addCum(unknownName, e, sum)
	case by == ByStack:
		g.key = g.frames.appendStack(append(g.key[:0], 0), e.Stack)
		at := g.addCum(string(g.key), e, sum)
		g.groups[at].Name, g.groups[at].Stack = e.Stack[0].Name(), e.Stack
		return at
	}
	for _, caller := range e.Stack[1:] {
		g.addCum(name(caller), e, sum)
	}
	return g.addCum(name(e.Stack[0]), e, sum)
}

func (g *grouper) addCum(name string, e *Entry, sum *Sum) int {
	at, known := g.index[name]
	if !known {
		at = len(g.groups)
		g.index[name] = at
		g.groups = append(g.groups, Group{Name: name})
		g.lastEntry = append(g.lastEntry, nil)
	}
	if g.lastEntry[at] != e {
		g.lastEntry[at] = e
		g.groups[at].Cum.add(sum, 1)
	}
	return at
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
		return unknownName
	}
	// The linker escapes dots in the last element, as in gopkg.in/yaml%2ev3.
	return strings.ReplaceAll(function[:lastElement+dot], "%2e", ".")
}
