package heapgraph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/heapgraph/variables"
	"github.com/allocprof/allocprof/internal/model"
)

// code is what is known of an instruction that a frame is at.
type code struct {
	calls  []model.Frame // innermost first
	origin model.Origin  // of the blamed one
	pieces []variables.Piece
	frames []uint32 // calls, as frames of Result.Stacks
}

func (c *code) isStandard() bool { return c.origin.Distance() == model.Standard.Distance() }

// group is the goroutines that are at one line. They are one root.
type group struct {
	path     pathID
	function string
	count    int64
	leaked   int64
	statuses tally[string]
	creators tally[model.Place]
	defers   map[uint64]*deferGroup // by pc
	classes  map[localKey]*class
}

type localKey struct {
	code  *code
	piece *variables.Piece // nil for all that has no name
}

type deferGroup struct {
	closure *link
	record  *class
}

// tally counts values.
type tally[T comparable] map[T]int

// commonest returns the most frequent value, and the flags ifMixed if there are others too.
// compare breaks ties.
func (t tally[T]) commonest(compare func(a, b T) int, ifMixed model.StepFlags) (best T, flags model.StepFlags) {
	var none T
	for value, n := range t {
		if n > t[best] || n == t[best] && compare(value, best) < 0 {
			best = value
		}
	}
	if len(t) > 1 && best != none {
		flags = ifMixed
	}
	return best, flags
}

func comparePlaces(a, b model.Place) int { return strings.Compare(a.String(), b.String()) }

type goroutines struct {
	*roots
	codes     map[uint64]*code
	returnsTo map[uint64]*code
	groups    map[pathID]*group
	deferred  map[pathID]int64

	// Of the goroutine that is being added:
	stack     []uint32
	unnamed   []reference              // from the slots of its own frames that have no name
	inRuntime map[objects.ID]reference // from the variables of the runtime's frames
}

func (r *roots) addGoroutines() {
	all := goroutines{
		roots: r, codes: map[uint64]*code{}, returnsTo: map[uint64]*code{}, groups: map[pathID]*group{},
		deferred: map[pathID]int64{}, inRuntime: map[objects.ID]reference{},
	}
	for i := range r.graph.Goroutines {
		all.add(&r.graph.Goroutines[i])
	}
	for _, g := range all.groups {
		status, mixedStatus := g.statuses.commonest(strings.Compare, model.StepMixedStatus)
		start, mixedStart := g.creators.commonest(comparePlaces, model.StepMixedStart)
		root := r.paths.nodes[g.path]
		root.Count, root.Leaked, root.Status, root.StartedAt = g.count, g.leaked, status, start
		root.Flags |= mixedStatus | mixedStart
	}
	for path, calls := range all.deferred {
		r.paths.nodes[path].Count = calls
	}
}

// codeAt describes the instruction that contains pc.
func (all *goroutines) codeAt(pc uint64) *code {
	c := all.codes[pc]
	if c == nil {
		linked := pc - all.program.bias
		c = &code{calls: all.program.binary.FramesAt(linked), origin: model.Runtime, pieces: all.program.variables.Locals(linked)}
		if len(c.calls) > 0 {
			c.origin = all.program.originOf(all.program.blamedCall(c.calls))
		}
		all.codes[pc] = c
	}
	return c
}

func (all *goroutines) codeOf(f *objects.Frame) *code {
	if f.Flags&graphfile.GraphFrameInterrupted != 0 {
		return all.codeAt(f.PC)
	}
	c := all.returnsTo[f.PC]
	if c == nil {
		// A goroutine that has not started is at its function's entry.
		if all.program.binary.IsEntry(f.PC - all.program.bias) {
			c = all.codeAt(f.PC)
		} else {
			c = all.codeAt(f.PC - 1)
		}
		all.returnsTo[f.PC] = c
	}
	return c
}

// groupOf goes by the innermost call that is the user's. Failing that, the
// outermost of the standard library says what the goroutine is for. It also
// returns which frame has that call, or -1 for a goroutine of the runtime's.
func (all *goroutines) groupOf(g *objects.Goroutine) (in *group, depth int) {
	var at *code
	for i := range g.Frames {
		c := all.codeOf(&g.Frames[i])
		if at == nil || c.origin.Distance() < at.origin.Distance() || c.isStandard() && at.isStandard() && !c.calls[0].IsWrapper() {
			at, depth = c, i
		}
	}
	step, f := model.Step{Kind: model.StepRuntimeGoroutines}, model.Frame{}
	if at != nil && at.origin != model.Runtime {
		f = all.program.blamedCall(at.calls)
		step = model.Step{Kind: model.StepGoroutines, File: f.File, Line: f.Line}
	} else {
		depth = -1
	}
	path := all.paths.child(0, step)
	if all.groups[path] == nil {
		all.groups[path] = &group{
			path: path, function: f.Function, statuses: tally[string]{}, creators: tally[model.Place]{},
			defers: map[uint64]*deferGroup{}, classes: map[localKey]*class{},
		}
	}
	return all.groups[path], depth
}

// tierOfStatus puts a goroutine in a later tier if its stack will soon change.
func tierOfStatus(status string) int {
	switch {
	case status == "running" || status == "runnable" || strings.HasPrefix(status, "GC assist"):
		return tierBusyStacks
	case strings.Contains(status, "Mutex."):
		return tierLockStacks
	}
	return tierStacks
}

func (all *goroutines) add(g *objects.Goroutine) {
	in, depth := all.groupOf(g)
	status, isLeaked := strings.CutSuffix(g.Status, model.LeakedSuffix)
	in.count++
	in.statuses[status]++
	if isLeaked {
		in.leaked++
	}
	var creator model.Frame
	if calls := all.codeAt(g.CreatedAt - 1).calls; len(calls) > 0 {
		creator = all.program.blamedCall(calls)
	}
	in.creators[creator.Place()]++
	if depth >= 0 {
		all.addStack(g, depth, creator)
	}

	itself := all.variableClass(all.paths.child(in.path, model.Step{Kind: model.StepGoroutineRecord}), all.program.structNamed("runtime.g"))
	if all.own(g.Object, itself) && itself.shape.form == formValue {
		all.later = append(all.later, visit{object: g.Object, start: uint32(all.graph.Object(g.Object).Header / all.shapes.wordSize)})
	}
	if all.graph.Edges[g.ContextEdge].To != objects.None {
		function := all.paths.child(in.path, model.Step{Kind: model.StepGoroutineFunction})
		all.roots.add(tierStacks, all.rootLink(function, all.shapes.anyClosure()), g.ContextEdge)
	}
	for _, d := range g.Defers {
		all.addDefer(in, d)
	}
	// What a caller still holds, it will hold for longer than its callees do.
	for i := len(g.Frames) - 1; i >= 0; i-- {
		all.addFrame(in, &g.Frames[i], tierOfStatus(status))
	}
	all.addUnnamed()
}

// addUnnamed lets every named variable go first. A loop over a channel keeps it in
// a slot with no name or type, but the runtime's call that waits has both.
func (all *goroutines) addUnnamed() {
	for _, ref := range all.unnamed {
		ref = cmp.Or(all.inRuntime[all.graph.Edges[ref.edge].To], ref)
		all.roots.add(tierUnnamedLocals, ref.link, ref.edge)
	}
	all.unnamed = all.unnamed[:0]
	clear(all.inRuntime)
}

func (all *goroutines) addDefer(in *group, d objects.Defer) {
	found := in.defers[d.PC]
	if found == nil {
		step := model.Step{Kind: model.StepDefer}
		if calls := all.codeAt(d.PC - 1).calls; len(calls) > 0 {
			step.File, step.Line = calls[0].File, calls[0].Line
		}
		path := all.paths.child(in.path, step)
		found = &deferGroup{all.rootLink(path, all.shapes.anyClosure()), all.variableClass(path, all.program.structNamed("runtime._defer"))}
		in.defers[d.PC] = found
	}
	all.deferred[found.record.path]++
	if all.own(d.Record, found.record) && all.graph.Edges[d.ClosureEdge].To == objects.None {
		// In a heap dump, it may head the list of what a range-over-func loop has deferred.
		all.later = append(all.later, visit{object: d.Record})
	}
	all.roots.add(tierStacks, found.closure, d.ClosureEdge)
}

func (all *goroutines) addFrame(in *group, f *objects.Frame, tier int) {
	c, w := all.codeOf(f), all.shapes.wordSize
	if len(c.calls) > 0 && strings.Contains(c.calls[0].Function, "allocprof") && c.origin == model.Runtime {
		tier = tierOfLastResort // the writer of the graph
	} else if c.origin.Distance() > model.Standard.Distance() {
		tier = tierRuntimeFrames
	}
	for _, o := range f.Objects {
		at := int64(o.Address - f.Address - f.Size)
		if p := pieceAt(c.pieces, at); p != nil && p.At == at && p.Offset == 0 && p.Type.Size == o.Size {
			all.variables[o.ID] = all.localClass(in, c, p)
		}
	}
	for i := f.First; i < f.End; i++ {
		e := all.graph.Edges[i]
		if e.To == objects.None {
			continue
		}
		at := int64(all.graph.Word(i)*w - f.Size)
		p, word := pieceAt(c.pieces, at), uint64(0)
		if p != nil {
			word = (p.Offset + uint64(at-p.At)) / w
		}
		// The compiler may keep the words of one variable far apart.
		if !continues(c.pieces, p, at, at+int64(w)) {
			all.graph.ForgetLength(i)
		} else if !continues(c.pieces, p, at, at+2*int64(w)) {
			all.graph.ForgetCapacity(i)
		}
		if !continues(c.pieces, p, at, at-int64(w)) {
			all.graph.ForgetType(i)
		}
		l := all.linkAt(all.localClass(in, c, p), word, inUse, i)
		all.noteFrameMap(l, f, all.graph.Word(i))
		isNamed := !all.paths.nodes[l.path].unnamed || all.variables[e.To] != nil
		if tierStacks <= tier && tier <= tierBusyStacks && !isNamed {
			all.unnamed = append(all.unnamed, reference{l, i})
			continue
		}
		if tier == tierRuntimeFrames && isNamed {
			all.inRuntime[e.To] = reference{l, i}
		}
		all.roots.add(tier, l, i)
	}
}

func pieceAt(pieces []variables.Piece, at int64) *variables.Piece {
	for i := range pieces {
		if p := &pieces[i]; uint64(at-p.At) < p.Size {
			return p
		}
	}
	return nil
}

// continues reports whether the variable that has p at one place in the frame
// goes on in order to another.
func continues(pieces []variables.Piece, p *variables.Piece, at, other int64) bool {
	return p != nil && slices.ContainsFunc(pieces, func(q variables.Piece) bool {
		return q.Name == p.Name && uint64(other-q.At) < q.Size && int64(q.Offset)-q.At == int64(p.Offset)-p.At
	})
}

const valueBeingSent = "(the value being sent)"

func (all *goroutines) localClass(in *group, c *code, p *variables.Piece) *class {
	known := in.classes[localKey{c, p}]
	if known != nil {
		return known
	}
	function := ""
	if len(c.calls) > 0 {
		function = c.calls[len(c.calls)-1].Function
	}
	if p != nil && p.Function != "" {
		function = p.Function
	}
	step := model.Step{Kind: model.StepLocal, Name: model.UnnamedLocal}
	if function != in.function {
		step.Owner = display.ShortName(function)
	}
	// The compiler's own variables start with a dot or a tilde.
	switch {
	case p == nil:
		known = all.variableClass(all.paths.unnamedChild(in.path, step), nil)
	case function == "runtime.chansend" && p.Name == "ep": // it points to the sender's copy, which has no name
		known = all.variableClass(all.paths.child(in.path, model.Step{Kind: model.StepLocal, Name: valueBeingSent}), nil)
	case strings.IndexAny(p.Name, ".~#") == 0:
		known = all.variableClass(all.paths.unnamedChild(in.path, step), p.Type)
	default:
		step.Name = p.Name
		known = all.variableClass(all.paths.child(in.path, step), p.Type)
	}
	if all.program.isOfAnalysis(function) {
		all.ownPaths = append(all.ownPaths, known.path)
	}
	in.classes[localKey{c, p}] = known
	return known
}
