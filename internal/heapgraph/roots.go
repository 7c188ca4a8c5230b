package heapgraph

import (
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/heapgraph/variables"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// The tiers of roots, in order: the user's before the runtime's, and globals
// before stacks.
const (
	tierUserGlobals = iota
	tierLibraryGlobals
	tierStacks
	tierLockStacks // waiting for a lock; if earlier, what it guards would change its path from graph to graph
	tierBusyStacks // running, so their variables will soon change
	tierCallbacks  // funcs in globals, which are seldom what owns the objects that they capture
	tierUnnamedLocals
	tierTimers
	tierRuntimeFrames
	tierRuntimeGlobals
	tierFinalizerFunctions
	tiers
	// tierOfLastResort is for bookkeeping, which neither explains nor shares.
	tierOfLastResort = -1
)

// roots names the roots of a graph, and sorts them into tiers.
type roots struct {
	*search
	program *Program
	sites   *sites
	stacks  *index.Builder // for Result.Stacks
	tiers   [tiers][]reference
	timers  pathID
	later   []visit // owned objects whose edges are all of last resort

	globals   map[*variables.Global]globalRoot
	namesakes map[string]int // how many globals one description fits
	ownPaths  []pathID       // the variables of an analysis that runs in the process
}

func (r *roots) run() {
	r.takeTiers()
	r.takeTheRest()
}

func (r *roots) takeTiers() {
	r.addGlobals()
	r.addGoroutines()
	r.timers = r.addProcessors()
	r.addOthers()
	for _, tier := range r.tiers {
		r.tier(tier)
	}
}

func (r *roots) takeTheRest() {
	for _, v := range r.later {
		r.expand(v)
	}
	r.finishEdges()
	r.addFinalizers()
	r.propagateDominators()
	r.describeTimers(r.timers)
	r.addMoved()
	r.dropSharersOfServers()
}

func (r *roots) add(tier int, l *link, edge uint32) {
	switch {
	case r.graph.Edges[edge].To == objects.None:
	case tier == tierOfLastResort:
		r.weak.push(reference{weakened(l), edge})
	case tier < tierStacks && l.shape.form == formAnyClosure:
		r.tiers[tierCallbacks] = append(r.tiers[tierCallbacks], reference{l, edge})
	default:
		r.tiers[tier] = append(r.tiers[tier], reference{l, edge})
	}
}

func weakened(l *link) *link {
	sl := *l.slot
	sl.weak = true
	return &link{from: l.from, slot: &sl, path: l.path, shape: l.shape}
}

// variableClass stands for a variable, as if it were an object on the path.
func (r *roots) variableClass(path pathID, t *alloctype.Type) *class {
	sh := r.shapes.of(formValue, t)
	if sh == r.shapes.unknown {
		sh = r.shapes.get(shapeKey{form: formUntyped})
	}
	return r.classOf(path, sh, nil)
}
