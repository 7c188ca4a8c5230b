package heapgraph

import (
	"reflect"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// pathID is an index in paths.nodes. Path 0 is the empty one, above all roots.
type pathID = uint32

// Limits of the tree of paths. What lies past them is charged to a StepBeyond.
const (
	depthLimit = 48
	pathLimit  = 1 << 18
)

// pathNode is the last step of a path.
type pathNode struct {
	model.Step
	parent  pathID
	depth   int
	unnamed bool // this step or an earlier one has no name
}

type paths struct {
	nodes    []*pathNode
	children map[childKey]pathID
}

type childKey struct {
	parent     pathID
	text, file string
}

func newPaths() paths { return paths{nodes: []*pathNode{{}}, children: map[childKey]pathID{}} }

// child returns the path that adds step to parent. The first facts stay.
func (p *paths) child(parent pathID, step model.Step) pathID {
	above := p.nodes[parent]
	endsUnnamed := above.Kind == model.StepUnknown ||
		above.Kind == model.StepLocal && (above.Name == model.UnnamedLocal || above.Name == valueBeingSent)
	if above.Kind == model.StepBeyond || endsUnnamed && step.Kind == model.StepUnknown {
		return parent
	}
	key := childKey{parent, step.Text(), step.File}
	id, known := p.children[key]
	if known {
		return id
	}
	if step.Kind != model.StepBeyond && parent != 0 && (above.depth+1 >= depthLimit || len(p.nodes) >= pathLimit) {
		return p.child(parent, model.Step{Kind: model.StepBeyond})
	}
	id = pathID(len(p.nodes))
	unnamed := above.unnamed || step.Kind == model.StepUnknown || step.Kind == model.StepBeyond
	p.nodes = append(p.nodes, &pathNode{Step: step, parent: parent, depth: above.depth + 1, unnamed: unnamed})
	p.children[key] = id
	return id
}

// unnamedChild is child for a step that is a stand-in for a name.
func (p *paths) unnamedChild(parent pathID, step model.Step) pathID {
	id := p.child(parent, step)
	p.nodes[id].unnamed = true
	return id
}

// common returns the longest path that both start with.
func (p *paths) common(a, b pathID) pathID {
	// A parent is older than its children.
	for a != b && a != 0 {
		if a < b {
			a, b = b, a
		}
		a = p.nodes[a].parent
	}
	return a
}

// nameOwners gives the first field that is reached in each object the type of that object. It
// leaves out a field that several types behind an interface have.
func (s *search) nameOwners() {
	shapesAt := map[pathID][]*shape{}
	for _, c := range s.classes[1:] {
		shapesAt[c.path] = append(shapesAt[c.path], c.shape)
	}
	for _, node := range s.paths.nodes {
		if node.Kind != model.StepField {
			continue
		}
		owners := typesWith(node.Name, shapesAt[node.parent], formValue)
		if above := s.paths.nodes[node.parent]; owners == nil && above.Kind == model.StepElement {
			owners = typesWith(node.Name, shapesAt[above.parent], formArray)
		}
		if len(owners) == 1 {
			node.Owner = owners[0]
		}
	}
}

func typesWith(field string, shapes []*shape, f form) (names []string) {
	for _, sh := range shapes {
		if sh.form == f && hasField(sh.typ, field, nestingLimit) && !slices.Contains(names, sh.spelling) {
			names = append(names, sh.spelling)
		}
	}
	return names
}

// hasField is false for a struct with no name, and gives up past a depth, as a damaged type may contain itself.
func hasField(t *alloctype.Type, name string, depth int) bool {
	if t == nil || t.Kind != reflect.Struct || depth == 0 || strings.HasPrefix(t.Name, "struct") {
		return false
	}
	return slices.ContainsFunc(t.Fields, func(f alloctype.Field) bool {
		return f.Name == name || f.Embedded && hasField(f.Type, name, depth-1)
	})
}

// holder returns a path without the facts of its steps.
func (p *paths) holder(id pathID) *model.Holder {
	if id == 0 {
		return nil
	}
	step := p.nodes[id].Step
	step.StepFacts = model.StepFacts{}
	return model.NewHolder(p.holder(p.nodes[id].parent), step)
}
