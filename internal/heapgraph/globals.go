package heapgraph

import (
	"fmt"
	"slices"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/heapgraph/variables"
	"github.com/allocprof/allocprof/internal/model"
)

// globalSlots is the slots of a module's data or bss.
type globalSlots struct {
	objects.Block
	addresses []uint64 // in the binary
	variables []*variables.Global
	taken     []bool
}

// allGlobals lets a variable in the bss lead to data, and the other way.
type allGlobals []*globalSlots

func (r *roots) addGlobals() {
	var all allGlobals
	r.globals, r.namesakes = map[*variables.Global]globalRoot{}, map[string]int{}
	data, bss := r.program.binary.Globals()
	for _, block := range r.graph.Globals {
		if address := block.Address - r.program.bias; !data.Holds(address) && !bss.Holds(address) {
			r.addPlugin(block)
			continue
		}
		g := &globalSlots{Block: block, taken: make([]bool, block.End-block.First)}
		for i := block.First; i < block.End; i++ {
			g.addresses = append(g.addresses, block.Address-r.program.bias+r.graph.Word(i)*r.shapes.wordSize)
		}
		all = append(all, g)
	}
	for _, g := range all {
		g.variables = r.program.variables.Globals(g.addresses)
	}
	// The variables come first, and name the nameless data that they lead to.
	for _, nameless := range []bool{false, true} {
		for _, g := range all {
			for i, v := range g.variables {
				if isNameless(v) == nameless && !g.taken[i] {
					root := r.globalRoot(v)
					r.addGlobal(all, g, i, root.class, v.Address, root.tier)
				}
			}
		}
	}
}

// isNameless reports whether v may be the compiler's copy of a composite literal.
func isNameless(v *variables.Global) bool { return v.Name == "" && (v.UsedAt == 0 || v.Nearby) }

func (r *roots) addPlugin(block objects.Block) {
	c := r.variableClass(r.paths.unnamedChild(0, model.Step{Kind: model.StepPluginGlobals}), nil)
	for i := block.First; i < block.End; i++ {
		r.add(tierLibraryGlobals, r.linkAt(c, 0, inUse, i), i)
	}
}

// addGlobal adds the i-th slot of g, which lies in a value of class c at start.
func (r *roots) addGlobal(all allGlobals, g *globalSlots, i int, c *class, start uint64, tier int) {
	g.taken[i] = true
	edge := g.First + uint32(i)
	e := r.graph.Edges[edge]
	d := r.graph.Detail(e)
	word := (g.addresses[i] - start) / r.shapes.wordSize
	l := r.linkAt(c, word, inUse, edge)
	r.countArrays(l, word, position{objects.None, g.addresses[i]})
	if e.To != objects.None {
		r.add(tier, l, edge)
		return
	}
	if l.shape.form != formValue && l.shape.form != formArray || r.paths.nodes[l.path].depth > depthLimit/2 {
		return
	}
	target := d.Offset - r.program.bias
	for _, in := range all {
		first, _ := slices.BinarySearch(in.addresses, target)
		for j := first; j < len(in.addresses) && in.addresses[j]-target < l.shape.typ.Size; j++ {
			if !in.taken[j] && isNameless(in.variables[j]) {
				r.addGlobal(all, in, j, r.classOf(l.path, l.shape, c), target, tier)
			}
		}
	}
}

// globalRoot is a global variable as a root.
type globalRoot struct {
	class *class
	tier  int
}

// poolLists are the lists of all pools, and the functions that use them. They
// would share what each pool holds.
var poolLists = []string{"sync.allPools", "sync.oldPools", "sync.(*Pool).pinSlow", "sync.poolCleanup"}

func (r *roots) globalRoot(v *variables.Global) globalRoot {
	root, known := r.globals[v]
	if known {
		return root
	}
	path, owner := r.globalPath(v)
	root = globalRoot{r.variableClass(path, v.Type), tierRuntimeGlobals}
	switch origin := r.program.originOf(model.Frame{Function: owner}); {
	case slices.Contains(poolLists, owner):
		root.tier = tierOfLastResort
	case origin == model.Main || origin == model.Dependency:
		root.tier = tierUserGlobals
	case origin == model.Standard || origin == model.Testing:
		root.tier = tierLibraryGlobals
	}
	r.globals[v] = root
	return root
}

// globalPath also returns the variable's full name, or that of its user.
func (r *roots) globalPath(v *variables.Global) (path pathID, owner string) {
	if v.Name != "" {
		short := display.ShortName(v.Name)
		return r.paths.child(0, model.Step{Name: short, File: v.Name[:len(v.Name)-len(short)]}), v.Name
	}
	calls := r.program.binary.FramesAt(v.UsedAt)
	if len(calls) == 0 {
		return r.paths.unnamedChild(0, model.Step{Kind: model.StepUnnamedGlobal}), ""
	}
	what := "global"
	if v.Nearby {
		what = "global near one"
	} else if v.Type != nil && v.Type.Spelling() != "" {
		what += " " + v.Type.Spelling()
	}
	f := r.program.blamedCall(calls)
	what += fmt.Sprintf(" used by %s at %s", display.ShortName(f.Function), f.Place())
	r.namesakes[what]++
	if r.namesakes[what] > 1 {
		what += fmt.Sprintf(", #%d", r.namesakes[what])
	}
	return r.paths.unnamedChild(0, model.Step{Kind: model.StepUnnamedGlobal, Name: what, File: f.File, Line: f.Line}), f.Function
}
