package heapgraph

import (
	"cmp"
	"strings"

	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/model"
)

// class is the objects of one shape on one path. What is worked out for one of
// them serves for all, so the search does no more for an edge than look it up.
type class struct {
	number uint32
	path   pathID
	shape  *shape
	parent *class  // that first led to it
	links  []*link // by slot and region
	byWord []*link // a cache of those that are in use, for the first words of an object
	// Whether any of its objects is pinned, or owned. Most classes so avoid a cache miss in those bitsets.
	hasPins, hasOwned bool
}

const linkedWords = objects.NearWords

type classKey struct {
	path  pathID
	shape *shape
}

// region is where in an array a slot lies, for the slice that leads there.
type region uint8

const (
	inUse region = iota
	pastLength
	beforeStart
	regions
)

var regionSteps = [regions]model.Step{
	inUse:       {Kind: model.StepElement},
	pastLength:  {Kind: model.StepPastLength},
	beforeStart: {Kind: model.StepBeforeStart},
}

// link is the edges from one slot of a class, to objects of one shape.
type link struct {
	from      *class
	slot      *slot
	path      pathID // before folding
	shape     *shape
	stale     bool   // it lies outside its slice
	isCounted bool   // its edges count as elements of arrays, or as entries of a map
	hash      uint32 // spreads the links over the precedents
	// declared is the link of the slot, before the type in an interface is known. It is nil
	// for a root's own link.
	declared *link

	counts *linkCounts   // nil unless it has led to a container
	arrays []*arrayCount // for each of the slot's; nil for one that is no step

	to *class // nil until an edge has used the link
	// Variants are the links for a concrete type or a shape that only the edge
	// or its target tells.
	variants    map[variantKey]*link
	lastKey     variantKey
	lastVariant *link
}

type variantKey struct {
	dynamic  uint64
	shape    *shape
	asserted bool
}

func (s *search) classOf(path pathID, sh *shape, parent *class) *class {
	c := s.classIndex[classKey{path, sh}]
	if c == nil {
		c = &class{number: uint32(len(s.classes)), path: path, shape: sh, parent: parent}
		s.classes, s.classIndex[classKey{path, sh}] = append(s.classes, c), c
	}
	return c
}

// rootLink returns a link from a root straight to objects of a shape.
func (s *search) rootLink(path pathID, sh *shape) *link {
	return &link{slot: new(slot), path: path, shape: sh}
}

// linkAt returns the link of an edge, which is at a word of one element of a class.
func (s *search) linkAt(c *class, word uint64, r region, edge uint32) *link {
	return s.withTypeOf(s.declaredLink(c, word, r), edge)
}

// withTypeOf returns the variant of a link for the type word before an edge, if there is one.
func (s *search) withTypeOf(l *link, edge uint32) *link {
	if dynamic := s.graph.TypeOf(s.graph.Edges[edge]); l.slot.target == nil && dynamic != 0 {
		return s.variant(l, variantKey{dynamic: dynamic, asserted: l.slot.typ == nil})
	}
	return l
}

func (s *search) declaredLink(c *class, word uint64, r region) *link {
	if r == inUse && word < uint64(len(c.byWord)) && c.byWord[word] != nil {
		return c.byWord[word]
	}
	sl := s.shapes.slotAt(c.shape, word)
	l := placeAt(&c.links, sl.number*int(regions)+int(r))
	if *l == nil {
		*l = s.newLink(c, sl, r)
	}
	if r == inUse && word < linkedWords {
		*placeAt(&c.byWord, int(word)) = *l
	}
	return *l
}

// placeAt grows a list as far as the index.
func placeAt[T any](list *[]*T, index int) **T {
	*list = append(*list, make([]*T, max(index+1-len(*list), 0))...)
	return &(*list)[index]
}

func (s *search) newLink(c *class, sl *slot, r region) *link {
	l := &link{from: c, slot: sl, path: c.path, shape: cmp.Or(sl.target, s.shapes.unknown), stale: r != inUse, hash: s.nextHash()}
	l.declared = l
	if sh := c.shape; sh.form == formArray && !sh.unindexed && (!sh.inner || s.isIndexed(c)) {
		l.path = s.paths.child(l.path, regionSteps[r])
	}
	for i, step := range sl.steps {
		for n, array := range sl.arrays {
			if array.step == i {
				*placeAt(&l.arrays, n) = s.arraysAt(l.path)
			}
		}
		l.path = s.paths.child(l.path, step)
	}
	l.isCounted = l.arrays != nil || sl.countsEntry
	return l
}

// isIndexed tells a program's own slice of containers from a container's array.
func (*search) isIndexed(c *class) bool {
	name := baseName(c.shape.typ)
	return strings.HasPrefix(name, "atomic.") || name == "sync.Map"
}

// variant returns l with another shape. An asserted shape is not what the
// source declares, so it gets a step that names it.
func (s *search) variant(l *link, key variantKey) *link {
	if l.lastKey == key {
		return l.lastVariant
	}
	v := l.variants[key]
	if v == nil {
		v = &link{from: l.from, slot: l.slot, path: l.path, shape: key.shape, stale: l.stale, declared: l.declared, arrays: l.arrays}
		name := ""
		if key.shape == nil {
			dynamic := s.shapes.names.typeAt(key.dynamic)
			v.shape = s.shapes.boxed(dynamic)
			if dynamic != nil {
				name = dynamic.Spelling()
			}
		} else if name = cmp.Or(key.shape.function, key.shape.name); key.shape.form == formValue {
			name = prefixed("*", name)
		}
		if key.asserted && name != "" {
			v.path = s.paths.child(v.path, model.Step{Kind: model.StepDynamic, Name: name})
		}
		if l.variants == nil {
			l.variants = map[variantKey]*link{}
		}
		l.variants[key] = v
	}
	l.lastKey, l.lastVariant = key, v
	return v
}

// classAfter returns the class of a link's targets. The third object of one
// shape on a path joins the second: the path then shows how the structure
// repeats, once, however deep it is.
func (s *search) classAfter(l *link) *class {
	if l.to != nil {
		return l.to
	}
	var second, first *class
	if sh := l.shape; !sh.inner && sh != s.shapes.unknown {
		for c := l.from; c != nil; c = c.parent {
			if c.shape == sh {
				second, first = first, c
			}
		}
	}
	l.to = second
	if second == nil {
		l.to = s.classOf(l.path, l.shape, l.from)
	} else if second.path != l.path {
		s.paths.nodes[second.path].Flags |= model.StepRepeats
	}
	return l.to
}
