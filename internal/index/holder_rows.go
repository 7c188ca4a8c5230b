package index

import (
	"slices"
	"strings"
)

// A heap has thousands of paths, and a leak is spread over dozens of them. So a
// group by holder is a path together with what lies below it:
//
//   - Each root starts a group.
//   - Below a step that leads to few objects, such as a struct's field, each
//     branch with a hundredth of the whole starts another.
//   - Below one that leads to many, such as a map's elements, the objects are
//     alike and stay together. If nine tenths of them lie under one longer path,
//     that is the better name, and starts a group. So does the end of a path that has
//     a quarter of them and a note, such as that short strings pin long arrays.
const (
	fewObjects    = 8
	branchShare   = 100
	remainingPart = 10
	notedPart     = 4
)

// Holding is what a [Group] by holder, or with [Ranking.Origins], has besides its figures.
type Holding struct {
	Holder *Holder
	// OnlyHere is what no other path reaches: clearing this one would free it.
	OnlyHere Stats
	// Origin is the frame that allocated the most of it, OriginValue in all, or
	// UnknownFrame. It is the innermost outside the standard library.
	Origin      uint32
	OriginValue int64
	Type        string // of the most of it
	TypeValue   int64  // how much that is; only with Ranking.Origins
}

type holderNode struct {
	holder          *Holder
	children        []*holderNode
	weight, objects int64 // with all below, and of the node alone

	head *Holder
}

// holderHeads returns the path that stands for the group of each entry's path.
func (x *Index) holderHeads(v Value) map[*Holder]*holderNode {
	nodes := map[*Holder]*holderNode{nil: {}}
	var nodeOf func(h *Holder) *holderNode
	nodeOf = func(h *Holder) *holderNode {
		if nodes[h] == nil {
			parent := nodeOf(h.Parent)
			nodes[h] = &holderNode{holder: h}
			parent.children = append(parent.children, nodes[h])
		}
		return nodes[h]
	}
	for _, e := range x.Entries() {
		n := nodeOf(e.Holder)
		n.weight += Magnitude(x.Value(e, v))
		n.objects += Magnitude(x.Value(e, v.InBytes().Counterpart()))
	}
	whole := nodes[nil].addUp()
	for _, root := range nodes[nil].children {
		root.split(whole)
	}
	return nodes
}

// HolderGroups returns what finds the path that names the group of a path in x.
func (x *Index) HolderGroups(v Value) func(*Holder) *Holder {
	nodes := x.holderHeads(v)
	return func(h *Holder) *Holder { return nodes[h].head }
}

func (n *holderNode) addUp() int64 {
	for _, child := range n.children {
		n.weight += child.addUp()
	}
	return n.weight
}

// split makes n the head of a group, and finds the heads below it.
func (n *holderNode) split(whole int64) {
	n.join(n.holder)
	if n.objects > fewObjects || n.holder.isElement() && n.objectsBelow() > fewObjects {
		if most := n.deepestWith(n.weight - n.weight/remainingPart); most != n {
			most.join(most.holder)
		}
		n.setApartNoted(n.weight / notedPart)
		return
	}
	for _, child := range n.children {
		if child.weight > whole/branchShare || child.weight > n.weight-n.weight/remainingPart {
			child.split(whole)
		}
	}
}

func (n *holderNode) setApartNoted(least int64) {
	for _, child := range n.children {
		if child.weight > least && child.children == nil && child.holder.Note != "" {
			child.head = child.holder
		}
		child.setApartNoted(least)
	}
}

// objectsBelow returns the most objects that n or a path below it has.
func (n *holderNode) objectsBelow() int64 {
	most := n.objects
	for _, child := range n.children {
		most = max(most, child.objectsBelow())
	}
	return most
}

// isElement reports whether the last step is into a slice, a map or the like,
// whose elements may be no objects of their own.
func (h *Holder) isElement() bool { return strings.HasPrefix(h.Text, "[") }

func (n *holderNode) join(head *Holder) {
	n.head = head
	for _, child := range n.children {
		child.join(head)
	}
}

func (n *holderNode) deepestWith(weight int64) *holderNode {
	for _, child := range n.children {
		if child.weight >= weight && weight > 0 {
			return child.deepestWith(weight)
		}
	}
	return n
}

func (g *grouper) ofHolder(e *Entry) uint32 {
	head := g.heads[e.Holder].head
	if head == nil {
		return g.named(UnknownName)
	}
	n, known := g.byHolder[head]
	if !known {
		n = uint32(len(g.groups))
		g.groups, g.byHolder[head] = append(g.groups, candidate{name: head.String(), holder: head}), n
	}
	return n
}

// describeHoldings completes the chosen groups.
func (g *grouper) describeHoldings(top []Group, v Value) {
	type originKey struct {
		place int32
		line  Frame
	}
	type typeKey struct {
		place int32
		name  string
	}
	origins, types, typeValues := map[originKey]int64{}, map[typeKey]int64{}, make([]int64, len(top))
	for _, e := range g.x.Entries() {
		place := g.groups[g.ofHolder(e)].placeUp - 1
		if place < 0 {
			continue
		}
		h, value := &top[place].Holding, g.x.Value(e, v)
		if e.Holder != nil && e.Exclusive >= h.Holder.Depth() {
			h.OnlyHere.Add(g.x.Stats(e))
		}
		key := typeKey{place, e.Type}
		if types[key] += Magnitude(value); types[key] > typeValues[place] {
			h.Type, typeValues[place] = e.Type, types[key]
		}
		if len(e.Stack) > 0 {
			frame := e.Stack[max(slices.IndexFunc(e.Stack, func(f uint32) bool { return !IsStandard(g.x.Frames[f].Function) }), 0)]
			key := originKey{place, g.x.Frames[frame].SourceLine()}
			if origins[key] += Magnitude(value); origins[key] > h.OriginValue {
				h.Origin, h.OriginValue = frame, origins[key]
			}
		}
	}
}

// standardFolders are listed since a module's path need not have a dot.
var standardFolders = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed
	encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin
	reflect regexp runtime simd slices sort strconv strings structs sync syscall testing text time unicode unique uuid
	vendor weak`)

// IsStandard reports whether a function or a variable, by the linker's name, is
// the standard library's.
func IsStandard(name string) bool {
	folder, _, _ := strings.Cut(packageOf(name), "/")
	return slices.Contains(standardFolders, folder)
}
