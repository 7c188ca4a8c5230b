package heapgraph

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

// Step is a root, or one link on the way from it. The texts of a path's steps,
// joined, read as Go.
type Step struct {
	Text string
	Note string // explains a special holder; no part of the path's identity
	File string // of a root that is a place in the code
	Line int
}

// Path is a node of the tree of paths.
type Path struct {
	Step
	Parent  uint32
	Depth   int
	Unnamed bool // this step or an earlier one has no name

	repeats bool
	entries int64 // of the maps here
	atLeast bool  // some of those may have gone uncounted
}

type paths struct {
	nodes    []Path
	children map[childKey]pathID
}

type childKey struct {
	parent     pathID
	text, file string
}

func newPaths() paths { return paths{nodes: make([]Path, 1), children: map[childKey]pathID{}} }

// child returns the path that adds step to parent. The first Note stays.
func (p *paths) child(parent pathID, step Step) pathID {
	above := &p.nodes[parent]
	if above.Text == stepBeyond || above.Text == stepUnknown && step.Text == stepUnknown {
		return parent
	}
	key := childKey{parent, step.Text, step.File}
	id, known := p.children[key]
	if known {
		return id
	}
	if step.Text != stepBeyond && parent != 0 && (above.Depth+1 >= depthLimit || len(p.nodes) >= pathLimit) {
		return p.child(parent, Step{Text: stepBeyond, Note: "cut short"})
	}
	id = pathID(len(p.nodes))
	unnamed := above.Unnamed || step.Text == stepUnknown || step.Text == stepBeyond
	p.nodes = append(p.nodes, Path{Step: step, Parent: parent, Depth: above.Depth + 1, Unnamed: unnamed})
	p.children[key] = id
	return id
}

// unnamedChild is child for a step that is a stand-in for a name.
func (p *paths) unnamedChild(parent pathID, step Step) pathID {
	id := p.child(parent, step)
	p.nodes[id].Unnamed = true
	return id
}

// common returns the longest path that both start with.
func (p *paths) common(a, b pathID) pathID {
	// A parent is older than its children.
	for a != b && a != 0 {
		if a < b {
			a, b = b, a
		}
		a = p.nodes[a].Parent
	}
	return a
}
