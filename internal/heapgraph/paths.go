package heapgraph

import (
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// pathID is an index in paths.nodes. Path 0 is the empty one, above all roots.
type pathID = uint32

// Limits of the tree of paths. What lies past them is charged to stepBeyond.
const (
	depthLimit = 48
	pathLimit  = 1 << 18
)

// Steps that stand for what has no name.
const (
	stepUnknown = ".?"
	stepBeyond  = "…"
)

// pathNode is the last step of a path.
type pathNode struct {
	index.Step
	parent  pathID
	depth   int
	unnamed bool // this step or an earlier one has no name

	repeats bool
	entries int64 // of the maps here
	atLeast bool  // some of those may have gone uncounted
}

type paths struct {
	nodes    []pathNode
	children map[childKey]pathID
}

type childKey struct {
	parent     pathID
	text, file string
}

func newPaths() paths { return paths{nodes: make([]pathNode, 1), children: map[childKey]pathID{}} }

// child returns the path that adds step to parent. The first Note stays.
func (p *paths) child(parent pathID, step index.Step) pathID {
	above := &p.nodes[parent]
	if above.Text == stepBeyond || strings.HasSuffix(above.Text, "?") && step.Text == stepUnknown {
		return parent
	}
	key := childKey{parent, step.Text, step.File}
	id, known := p.children[key]
	if known {
		return id
	}
	if step.Text != stepBeyond && parent != 0 && (above.depth+1 >= depthLimit || len(p.nodes) >= pathLimit) {
		return p.child(parent, index.Step{Text: stepBeyond, Note: "cut short"})
	}
	id = pathID(len(p.nodes))
	unnamed := above.unnamed || step.Text == stepUnknown || step.Text == stepBeyond
	p.nodes = append(p.nodes, pathNode{Step: step, parent: parent, depth: above.depth + 1, unnamed: unnamed})
	p.children[key] = id
	return id
}

// unnamedChild is child for a step that is a stand-in for a name.
func (p *paths) unnamedChild(parent pathID, step index.Step) pathID {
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

func (p *paths) text(id pathID) string {
	if id == 0 {
		return ""
	}
	return p.text(p.nodes[id].parent) + p.nodes[id].Text
}
