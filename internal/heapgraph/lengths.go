package heapgraph

import (
	"cmp"
	"reflect"
	"slices"
	"sort"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/model"
)

// A map or a channel is an object, and counts once, on its own path. A slice or an
// array is part of what has it, and counts there, whoever else reaches its elements.

// lengths is what the search has counted of containers.
type lengths struct {
	isContainer bitset  // the graph has the object's length
	links       []*link // that have counts
	frameMaps   []frameMap
	arrays      map[pathID]*arrayCount
	blocks      map[edgeBlock]int64 // how many elements begin in each
}

// linkCounts is the containers that one link leads to.
type linkCounts struct {
	model.ContainerFacts
	isSyncMap    bool
	hasUnreadMap bool // the graph lacks the length of one
}

func newLengths(g *objects.Graph) lengths {
	all := lengths{isContainer: newBitset(g, g.Len()), arrays: map[pathID]*arrayCount{}, blocks: map[edgeBlock]int64{}}
	for _, c := range g.Containers {
		all.isContainer.add(c.Object)
	}
	return all
}

func (s *search) countsOf(l *link) *linkCounts {
	if l.counts == nil {
		l.counts = new(linkCounts)
		s.lengths.links = append(s.lengths.links, l)
	}
	return l.counts
}

func (s *search) countOne(l *link, kind model.ContainerKind, length, slots uint64) {
	addContainers(&s.countsOf(l).ContainerFacts, oneContainer(kind, int64(length), int64(slots)))
}

func oneContainer(kind model.ContainerKind, length, slots int64) model.ContainerFacts {
	return model.ContainerFacts{Container: kind, Containers: 1, Length: length, Longest: length, Slots: slots}
}

// addContainers takes one kind at a time. Behind interfaces a step may have several,
// and then the longest stands for it.
func addContainers(sum *model.ContainerFacts, more model.ContainerFacts) {
	switch {
	case sum.Container == more.Container:
		sum.Containers += more.Containers
		sum.Length += more.Length
		sum.Longest = max(sum.Longest, more.Longest)
		sum.Slots += more.Slots
		sum.Empty += more.Empty
	case sum.Container == model.ContainerNone || more.Length > sum.Length:
		*sum = more
	}
}

// containerAt returns zeros for an object that is no container.
func (s *search) containerAt(id objects.ID) objects.Container {
	if !s.lengths.isContainer.has(id) {
		return objects.Container{}
	}
	byObject := func(c objects.Container, id objects.ID) int { return cmp.Compare(c.Object, id) }
	i, _ := slices.BinarySearchFunc(s.graph.Containers, id, byObject)
	return s.graph.Containers[i]
}

// frameMap is a map whose header lies in a frame. The compiler may keep no pointer
// to that, and then the header's own pointer is the root.
type frameMap struct {
	link   *link
	header objects.ID
}

// noteFrameMap remembers the map, if any, whose header has its pointer at this word of a frame.
func (s *search) noteFrameMap(l *link, f *objects.Frame, word uint64) {
	header := f.Address + (word-graphfile.GraphHeaderPointer)*s.shapes.wordSize
	for _, o := range f.Objects {
		if o.Address == header && s.containerAt(o.ID).Length > graphfile.GraphSmallMap {
			s.lengths.frameMaps = append(s.lengths.frameMaps, frameMap{l, o.ID})
		}
	}
}

// countObject counts an object that has just been given its path, if it is a container.
func (s *search) countObject(id objects.ID, v *view) {
	l, sh := v.link, v.link.shape
	found := s.containerAt(id)
	// Where types are unknown the header's shape must do, and a small map's proves little.
	isUnknown := sh.form == formUnknown
	switch {
	case found.Kind == graphfile.GraphContainerChannel && (sh.form == formChannel || isUnknown):
		s.countOne(l, model.ContainerChannel, found.Length, found.Capacity)
	case found.Kind == graphfile.GraphContainerMap && (sh.form == formMap || isUnknown && found.Length > graphfile.GraphSmallMap):
		s.countOne(l, model.ContainerMap, found.Length, 0)
	case sh.form == formMap && v.object.First == v.object.End:
		s.countOne(l, model.ContainerMap, 0, 0)
	case sh.form == formMap:
		s.countsOf(l).hasUnreadMap = true
	case sh.trie != notInTrie:
		s.countTrieNode(l)
	case sh.isFlatArray():
		s.countOne(l, model.ContainerArray, sh.typ.Size/sh.typ.Elem.Size, sh.typ.Size/sh.typ.Elem.Size)
	}
}

// countsItself reports whether countObject counts every object of this shape.
func (sh *shape) countsItself() bool {
	return sh.form == formMap || sh.trie != notInTrie || sh.isFlatArray()
}

func (sh *shape) isFlatArray() bool {
	return sh.form == formValue && sh.typ.Kind == reflect.Array && !sh.typ.Pointers && sh.typ.Elem != nil && sh.typ.Elem.Size != 0
}

// countTrieNode counts a sync.Map by its nodes, as it keeps no length.
func (s *search) countTrieNode(l *link) {
	counts := s.countsOf(l)
	counts.Container, counts.isSyncMap = model.ContainerMap, true
	if l.shape.trie == trieEntry {
		counts.Length++
	} else if l.from == nil || l.from.shape.trie != trieBranch {
		counts.Containers++
	}
}

// countSlice counts the slice, if any, whose pointer is e. Its elements have the link's shape.
func (s *search) countSlice(l *link, e objects.Edge) {
	if facts := s.sliceFacts(l, e); facts.Containers != 0 {
		addContainers(&s.countsOf(l).ContainerFacts, facts)
	}
}

// sliceFacts returns zeros if the edge has no length.
func (s *search) sliceFacts(l *link, e objects.Edge) model.ContainerFacts {
	d := s.graph.Detail(e)
	if d.Capacity == 0 || d.Length == 0 {
		return model.ContainerFacts{}
	}
	facts := oneContainer(model.ContainerSlice, int64(d.Length-1), int64(d.Capacity))
	if l.shape.form == formArray && l.shape.typ.Pointers {
		facts.Empty = facts.Length - s.elementsInUse(e.To, d.Offset/s.shapes.wordSize, d.Length-1, l.shape.stride)
	}
	return facts
}

// countUntypedSlice counts a pointer of unknown type as a slice, if its target is an array
// and the capacity after it reaches to that array's end.
func (s *search) countUntypedSlice(v *view, e objects.Edge) {
	d, sh := s.graph.Detail(e), v.link.shape
	if v.link.slot.typ == nil && sh.form == formArray && fillsSizeClass(d.Offset+d.Capacity*sh.typ.Size, v.object.Size) {
		s.countSlice(v.link, e)
	}
}

// edgeBlock is a stretch of edges, read as elements of stride words that begin at phase.
// Many slices may share one array, and each must not cost all of its edges.
type edgeBlock struct {
	first         uint32
	stride, phase uint64
}

const blockEdges = 1 << 10

// elementsInUse returns how many of an array's elements, from a word on, have a pointer.
func (s *search) elementsInUse(array objects.ID, start, length, stride uint64) int64 {
	all := s.graph.EdgesOf(array)
	edgeAt := func(word uint64) uint32 {
		return all.First + uint32(sort.Search(int(all.End-all.First), func(i int) bool { return s.graph.Word(all.First+uint32(i)) >= word }))
	}
	first, end := edgeAt(start), edgeAt(start+length*stride)
	if stride == 1 || first >= end {
		return int64(end) - int64(first)
	}
	beginning := func(from, to uint32) (n int64) {
		for i := from; i < to; i++ {
			if (s.graph.Word(i-1)-start)/stride != (s.graph.Word(i)-start)/stride {
				n++
			}
		}
		return n
	}
	inUse := int64(1)
	for from := first + 1; from < end; {
		to := min(from-from%blockEdges+blockEdges, end)
		block := edgeBlock{from, stride, start % stride}
		n, isKnown := s.lengths.blocks[block]
		isWhole := to-from == blockEdges
		if !isKnown || !isWhole {
			n = beginning(from, to)
		}
		if isWhole {
			s.lengths.blocks[block] = n
		}
		inUse += n
		from = to
	}
	return inUse
}

// arrayCount is the arrays at one path. They are counted by their pointers, which
// come in order of address.
type arrayCount struct {
	model.ContainerFacts
	lastArray, lastElement position
}

// position is a byte of an object, or with objects.None the address of a global.
type position struct {
	object objects.ID
	at     uint64
}

func (s *search) arraysAt(path pathID) *arrayCount {
	if s.lengths.arrays[path] == nil {
		s.lengths.arrays[path] = new(arrayCount)
	}
	return s.lengths.arrays[path]
}

// countArrays counts the arrays that enclose a pointer, which is at word in the link's source.
func (s *search) countArrays(l *link, word uint64, pointer position) {
	offset := word * s.shapes.wordSize
	for i, count := range l.arrays {
		array := &l.slot.arrays[i]
		inArray := offset - array.offset
		offset = inArray % array.elementSize
		if count == nil {
			continue
		}
		start, element := position{pointer.object, pointer.at - inArray}, position{pointer.object, pointer.at - offset}
		isNew := count.Containers == 0 || start != count.lastArray
		if isNew {
			empty := oneContainer(model.ContainerArray, int64(array.length), int64(array.length))
			empty.Empty = empty.Length
			addContainers(&count.ContainerFacts, empty)
		}
		if isNew || element != count.lastElement {
			count.Empty--
		}
		count.lastArray, count.lastElement = start, element
	}
}

// annotateLengths puts the counts on the paths. Entries has so far been counted from
// pointers, which stands where the graph lacks a map's length.
func (s *search) annotateLengths() {
	if !s.graph.Summary.HasLengths {
		return
	}
	for _, m := range s.lengths.frameMaps {
		if !s.states.isReached(m.header) {
			s.countOne(m.link, model.ContainerMap, s.containerAt(m.header).Length, 0)
		}
	}
	type kindKey struct {
		path pathID
		kind model.ContainerKind
	}
	sums, entries, hasUnreadMap := map[kindKey]model.ContainerFacts{}, map[pathID]int64{}, map[pathID]bool{}
	add := func(path pathID, facts model.ContainerFacts) {
		sum := sums[kindKey{path, facts.Container}]
		addContainers(&sum, facts)
		sums[kindKey{path, facts.Container}] = sum
	}
	for _, l := range s.lengths.links {
		path := l.path
		if l.to != nil {
			path = l.to.path
		}
		add(path, l.counts.ContainerFacts)
		hasUnreadMap[path] = hasUnreadMap[path] || l.counts.hasUnreadMap
		if l.counts.Container == model.ContainerMap && !l.counts.isSyncMap {
			entries[path] += l.counts.Length
		}
	}
	for path, count := range s.lengths.arrays {
		add(path, count.ContainerFacts)
	}
	for id, node := range s.paths.nodes {
		path := pathID(id)
		if node.Kind == model.StepBeyond {
			continue
		}
		for kind := model.ContainerMap; kind <= model.ContainerArray; kind++ {
			addContainers(&node.ContainerFacts, sums[kindKey{path, kind}])
		}
		switch length, hasMaps := entries[path]; {
		case hasMaps && hasUnreadMap[path]:
			node.Entries = max(node.Entries, length)
			node.Flags |= model.StepMoreEntries
		case hasMaps:
			node.Entries = length
			node.Flags &^= model.StepMoreEntries
		}
	}
}
