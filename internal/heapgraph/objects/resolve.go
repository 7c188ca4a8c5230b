package objects

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/allocprof/allocprof/internal/names/gobinary"
)

const (
	// maxResolvers bounds the CPUs that are taken from a program that analyzes itself.
	maxResolvers = 4
	// spansAtOnce is how many spans a resolver claims at a time.
	spansAtOnce   = 256
	edgesAtOnce   = 256
	edgesPerCheck = 1 << 16 // of the budget, inside a large object
	answerBits    = 10
)

// resolver turns pending edges into final ones, in place. Several work on the heap at
// once, each on spans of its own.
type resolver struct {
	*loader
	code        gobinary.Range
	detailsLock *sync.Mutex
	recent      recentDetails
	answers     [1 << answerBits]answer

	// Of the edges at hand:
	targets [edgesAtOnce]uint64
	likely  [edgesAtOnce]*span
	touched uint64 // keeps the compiler from dropping reads

	inGlobals bool
	stack     []StackObject // that the edges may lead to, by address
}

// answer is the final detail of the edges to objects that have a pending detail and an offset.
type answer struct {
	pending, final uint32
	offset         uint64
}

func (l *loader) resolve(code gobinary.Range, asked []uint64) error {
	m := &l.memory
	l.index.build(m, l.spans)
	var lock sync.Mutex
	newResolver := func() *resolver { return &resolver{loader: l, code: code, detailsLock: &lock} }
	if err := l.resolveHeap(newResolver); err != nil {
		return err
	}
	r := newResolver()
	r.resolveRoots()
	r.resolveLatePointers()
	l.resolveSamples()
	extend(m, &l.moved, l.Len()/64+1)
	for _, address := range l.movedAddresses {
		if id, _ := l.index.find(address); id != None {
			l.moved[id/64] |= 1 << (id % 64)
		}
	}
	l.Asked = map[uint64]ID{}
	for _, address := range asked {
		if id, _ := l.index.find(address); id != None {
			l.Asked[address] = id
		}
	}
	release(m, &l.movedAddresses)
	release(m, &l.pending.details)
	l.index.release(m)
	return nil
}

func (l *loader) resolveHeap(newResolver func() *resolver) error {
	errs := make([]error, min(runtime.GOMAXPROCS(0), maxResolvers, len(l.spans)/spansAtOnce+1))
	var taken atomic.Int64
	var resolvers sync.WaitGroup
	for n := range errs {
		resolvers.Go(func() {
			// A panic on this goroutine would crash a program that analyzes itself.
			defer func() {
				if cause := recover(); cause != nil {
					errs[n] = fmt.Errorf("reading the heap graph failed, which is a bug in allocprof: %v", cause)
				}
			}()
			for r := newResolver(); errs[n] == nil; errs[n] = l.Budget.Err() {
				first := int(taken.Add(spansAtOnce)) - spansAtOnce
				if first >= len(l.spans) {
					return
				}
				for _, s := range l.spans[first:min(first+spansAtOnce, len(l.spans))] {
					if s.flags&spanOnStack == 0 {
						r.resolveInHeap(Edges{l.firstEdge[s.first], l.firstEdge[s.end]})
					}
				}
			}
		})
	}
	resolvers.Wait()
	return cmp.Or(errs...)
}

// resolveInHeap is resolveEdges for the many that lie in the heap.
func (r *resolver) resolveInHeap(all Edges) {
	for first := all.First; first < all.End; first += edgesAtOnce {
		if (first-all.First+edgesAtOnce)%edgesPerCheck == 0 && r.Budget.Err() != nil {
			return
		}
		edges := r.Edges[first:min(first+edgesAtOnce, all.End)]
		r.prefetch(edges)
		for i, e := range edges {
			target, s := r.targets[uint8(i)], r.likely[uint8(i)]
			inSpan, id := target-s.base, None
			if inSpan < s.bytes && s.bytes <= math.MaxUint32 {
				index := uint32(inSpan) / uint32(s.size)
				id, inSpan = s.first+index, inSpan-uint64(index)*s.size
				if !s.isFull() {
					id = r.index.objectAt(s, uint64(index))
				}
			}
			switch {
			case id == None:
				r.resolveEdges(Edges{first + uint32(i), first + uint32(i) + 1})
			case e.detail < isShortSlice && inSpan < isShortSlice: // most have nothing but their offset
				edges[i] = Edge{id, uint32(inSpan)}
			default:
				known := &r.answers[(e.detail+uint32(inSpan)<<16)*0x9e3779b1>>(32-answerBits)]
				if known.pending != e.detail || known.offset != inSpan {
					*known = answer{e.detail, r.detailOf(e, id, inSpan, false), inSpan}
				}
				edges[i] = Edge{id, known.final}
			}
		}
	}
}

// prefetch finds the targets and their likely spans, in a loop so short that its cache misses overlap.
func (r *resolver) prefetch(edges []Edge) {
	var touched uint64
	for i, e := range edges {
		target := r.pending.targetOf(e)
		s := r.index.likelySpan(target)
		r.targets[uint8(i)], r.likely[uint8(i)] = target, s
		touched += s.base
	}
	r.touched = touched
}

func (r *resolver) resolveEdges(all Edges) {
	for i := all.First; i < all.End; i++ {
		e := r.Edges[i]
		id, offset := r.find(r.pending.targetOf(e))
		r.Edges[i] = Edge{id, r.detailOf(e, id, offset, r.words.places[i] == 0)}
	}
}

// detailOf returns the final Edge.detail. An edge to no object keeps its address only if it is
// a global's, or a closure's code.
func (r *resolver) detailOf(pending Edge, id ID, offset uint64, isFirstWord bool) uint32 {
	d := r.pending.restOf(pending)
	d.Offset = offset
	if id == None {
		target := r.pending.targetOf(pending)
		if !r.inGlobals && (!isFirstWord || !r.code.Holds(target)) {
			return 0
		}
		d = Detail{Offset: target, Type: d.Type}
	}
	if packed, fits := d.pack(); fits {
		return packed
	}
	known := r.recent.placeFor(&d)
	if known.Detail != d {
		r.detailsLock.Lock()
		defer r.detailsLock.Unlock()
		*known = knownDetail{d, uint32(len(r.details))}
		add(&r.memory, &r.details, d)
	}
	return known.index | hasDetail
}

// find looks at the stack of one goroutine alone. Stacks are read at different
// moments, so two may have had the same addresses.
func (r *resolver) find(target uint64) (id ID, offset uint64) {
	i := sort.Search(len(r.stack), func(i int) bool { return r.stack[i].Address > target }) - 1
	if i >= 0 && target-r.stack[i].Address < r.stack[i].Size {
		return r.stack[i].ID, target - r.stack[i].Address
	}
	return r.index.find(target)
}

func (r *resolver) resolveRoots() {
	r.inGlobals = true
	for i := range r.Graph.Globals {
		r.resolveBlock(&r.Graph.Globals[i])
	}
	r.inGlobals = false
	for i := range r.Goroutines {
		r.resolveGoroutine(&r.Goroutines[i])
	}
	r.stack = nil
	for i := range r.Roots {
		r.resolveLone(&r.Roots[i].TargetEdge)
		r.resolveLone(&r.Roots[i].ObjectEdge)
	}
}

func (r *resolver) resolveGoroutine(g *Goroutine) {
	r.stack = r.stack[:0]
	for i := range g.Frames {
		r.stack = append(r.stack, g.Frames[i].Objects...)
	}
	slices.SortFunc(r.stack, func(a, b StackObject) int { return cmp.Compare(a.Address, b.Address) })
	g.Object, _ = r.index.find(g.Address)
	r.resolveLone(&g.ContextEdge)
	for i := range g.Frames {
		r.resolveBlock(&g.Frames[i].Block)
	}
	for _, object := range r.stack {
		r.resolveEdges(r.EdgesOf(object.ID))
	}
	for i := range g.Defers {
		g.Defers[i].Record, _ = r.index.find(g.Defers[i].address)
		r.resolveLone(&g.Defers[i].ClosureEdge)
	}
}

func (r *resolver) resolveBlock(b *Block) {
	b.First += r.firstRootEdge
	b.End += r.firstRootEdge
	r.resolveEdges(b.Edges)
}

func (r *resolver) resolveLone(edge *uint32) {
	*edge += r.firstRootEdge
	r.resolveEdges(Edges{*edge, *edge + 1})
}

func (r *resolver) resolveLatePointers() {
	for _, late := range r.latePointers {
		r.resolveLone(&late.edge)
		from, offset := r.index.find(late.address)
		if word := offset / r.Graph.Program.WordSize; from != None && word <= Limit {
			add(&r.memory, &r.LateEdges, LateEdge{from, late.edge, uint32(word)})
		}
	}
	release(&r.memory, &r.latePointers)
	slices.SortStableFunc(r.LateEdges, func(a, b LateEdge) int { return cmp.Compare(a.From, b.From) })
}

func (l *loader) resolveSamples() {
	for _, s := range l.pendingSamples {
		id, _ := l.index.find(s.address)
		if site, isKnown := l.siteIndex[s.site]; isKnown && id != None {
			add(&l.memory, &l.Samples, Sample{id, site, s.birth})
		}
	}
	release(&l.memory, &l.pendingSamples)
	// A tiny block can have a sample for each object in it.
	slices.SortStableFunc(l.Samples, func(a, b Sample) int { return cmp.Compare(a.Object, b.Object) })
	l.Samples = slices.CompactFunc(l.Samples, func(a, b Sample) bool { return a.Object == b.Object })
}
