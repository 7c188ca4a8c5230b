package leakcheck

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/input/self"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/render"
	"github.com/allocprof/allocprof/internal/session"
)

const (
	shownHolders = 2
	// A second holder is shown if it is on another branch, and has this part of
	// what the first has.
	lesserHolder = 10
	// The runs between two looks at the heap are this part of the last round.
	looksPerRound = 16
)

// holders is the whole heap by holder. It is zero if nobody looked.
type holders struct {
	heap *index.Index
	at   map[uint64]*model.Holder // as in [heapgraph.Result]
	err  error
}

// heapByHolder reads the whole heap. window, if not nil, must be open.
func heapByHolder(window *session.Session, heapIsRead func(), asked ...uint64) holders {
	result, err := onOwnGoroutine(func() (*heapgraph.Result, error) {
		return self.Holders(context.Background(), window, heapIsRead, asked...)
	})
	if err != nil {
		return holders{err: err}
	}
	return holders{heap: result.Index, at: result.HolderAt}
}

// look returns the heap by holder, with the stacks of what the check has seen allocated.
func (w *watcher) look(asked ...uint64) holders {
	if w.suite == nil || session.Engine().OwnSampler {
		return heapByHolder(w.all, w.spareTheAnalysis, asked...)
	}
	// A package's window is needed again. Its process is ours, and no test runs meanwhile.
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	return heapByHolder(w.all, func() { runtime.MemProfileRate = 0 }, asked...)
}

// spareTheAnalysis closes the windows on the plain build, where sampling every allocation
// would make it ten times as slow. The runtime keeps the samples that it has.
func (w *watcher) spareTheAnalysis() {
	if !session.Engine().OwnSampler {
		w.discard()
	}
}

// findHolders drops the suspects whose holders do not grow. It reads the heap only
// if the check is about to fail.
func (s *search) findHolders() holders {
	sites := s.leakingSites()
	isOnlyMeasured := s.fatalAbove > 0 && s.history.lastRate(sites...) <= float64(s.fatalAbove)
	if s.cleared() || isOnlyMeasured || !slices.ContainsFunc(sites, (*site).inGoHeap) {
		return holders{}
	}
	now, err := s.read()
	held := s.look()
	if err == nil && held.heap != nil {
		s.clearFullHolders(sites, now, held.heap)
	}
	return held
}

// clearReplacements takes the whole heap for the holder, which needs no graph.
func (s *search) clearReplacements() {
	inHeap := slices.DeleteFunc(s.leakingSites(), func(at *site) bool { return !at.inGoHeap() })
	if s.history.onlyReplaces(inHeap) {
		s.keep(func(at *site) bool { return !at.inGoHeap() })
	}
}

// clearFullHolders drops the sites that replace objects from before the check,
// as in a cache that was already full. No window sees those being freed. But
// they lie on the same paths as the new ones, and more runs add nothing there.
func (s *search) clearFullHolders(sites []*site, now reading, before *index.Index) {
	runs := max(1, s.history.lastRuns()/looksPerRound)
	objectsBefore, byStack := objectsByPath(before), pathsByStack(before)
	keys := map[*site]string{}
	for _, at := range sites {
		keys[at] = at.stackKey()
	}
	expected := func(at *site) int64 {
		return s.history.lastGrowth(at).Objects * int64(runs) / int64(s.history.lastRuns())
	}
	onPaths := func(at *site, objects map[string]int64) (sum int64) {
		for path := range byStack[keys[at]] {
			sum += objects[path]
		}
		return sum
	}
	mayReplace := map[*site]bool{}
	for _, at := range sites {
		if !at.inGoHeap() || expected(at) < objectsPerBurst {
			continue
		}
		// Sites that share a path are judged together. A plain graph has older samples too.
		older := onPaths(at, objectsBefore)
		for _, other := range sites {
			older -= min(onPaths(at, byStack[keys[other]]), now.live[other].Objects)
		}
		if older >= expected(at) {
			mayReplace[at] = true
		}
	}
	if len(mayReplace) == 0 {
		return
	}
	for range runs {
		s.runOnce()
	}
	if slices.ContainsFunc(sites, (*site).isUnattributed) {
		sleep(s.grace)
	}
	after := s.look()
	if after.err != nil {
		return
	}
	objectsAfter := objectsByPath(after.heap)
	s.suspects = slices.DeleteFunc(sites, func(at *site) bool {
		return mayReplace[at] && 4*model.Magnitude(onPaths(at, objectsAfter)-onPaths(at, objectsBefore)) < expected(at)
	})
}

// assign gives each site the holder of most of its objects, and each container the stack
// that made most of its storage.
func (h holders) assign(sites []*site) {
	if h.heap == nil {
		return
	}
	byStack, byHolder := map[string][]*site{}, map[*model.Holder][]*site{}
	for _, at := range sites {
		if at.isContainer {
			byHolder[at.holder] = append(byHolder[at.holder], at)
		} else if at.inGoHeap() {
			byStack[at.stackKey()] = append(byStack[at.stackKey()], at)
		}
	}
	most := map[*site]int64{}
	for _, e := range h.heap.Entries() {
		if len(e.Stack) == 0 {
			continue
		}
		bytes := h.heap.Value(e, model.InuseSpace)
		for _, at := range slices.Concat(byStack[entryKey(h.heap, e)], byHolder[e.Holder]) {
			if bytes <= most[at] {
				continue
			}
			most[at], at.holder = bytes, e.Holder
			if at.isContainer {
				at.stack = framesOf(h.heap, e)
			}
		}
	}
}

func objectsByPath(x *index.Index) map[string]int64 {
	objects := map[string]int64{}
	for _, e := range x.Entries() {
		objects[fromCheckedFunction(e.Holder).String()] += x.Value(e, model.InuseObjects)
	}
	return objects
}

// pathsByStack returns how many objects of each stack lie on each path.
func pathsByStack(x *index.Index) map[string]map[string]int64 {
	paths := map[string]map[string]int64{}
	for _, e := range x.Entries() {
		if key := entryKey(x, e); key != "" {
			if paths[key] == nil {
				paths[key] = map[string]int64{}
			}
			paths[key][fromCheckedFunction(e.Holder).String()] += x.Value(e, model.InuseObjects)
		}
	}
	return paths
}

// stackKey goes by line, since a heap graph has the addresses of the binary, and
// not of the process.
func stackKey(depth int, frameAt func(int) (function string, line int)) string {
	var key []byte
	for i := range depth {
		function, line := frameAt(i)
		key = append(strconv.AppendInt(append(key, function...), int64(line), 10), 0)
	}
	return string(key)
}

// stackKey is empty for a site outside the Go heap.
func (s *site) stackKey() string {
	if !s.inGoHeap() {
		return ""
	}
	return stackKey(len(s.stack), func(i int) (string, int) { return s.stack[i].Function, s.stack[i].Line })
}

func entryKey(x *index.Index, e *index.Entry) string {
	return stackKey(len(e.Stack), func(i int) (string, int) { return x.Frames[e.Stack[i]].Function, x.Frames[e.Stack[i]].Line })
}

// partOf returns the entries of a graph that have one of the stacks, or one of the holders.
func partOf(x *index.Index, sites []*site) *index.Index {
	stacks, containers := map[string]bool{}, map[*model.Holder]bool{}
	for _, at := range sites {
		if at.isContainer {
			containers[at.holder] = true
		} else if at.inGoHeap() {
			stacks[at.stackKey()] = true
		}
	}
	wanted := map[index.RowID]bool{}
	for _, e := range x.Entries() {
		isWanted := containers[e.Holder] || stacks[entryKey(x, e)]
		for row := range x.Rows(e) {
			wanted[row] = isWanted
		}
	}
	return x.Derive(func(row index.RowID) bool { return wanted[row] }, func(index.RowID, *model.Sum) {})
}

func pathsThatHold(x *index.Index, sites []*site) (paths []string) {
	part := partOf(x, sites)
	groups, _ := part.Group(model.ByHolder, index.Ranking{Limit: shownHolders})
	for _, g := range groups {
		first := &groups[0]
		isApart := !strings.HasPrefix(g.Name, first.Name) && !strings.HasPrefix(first.Name, g.Name)
		if g.Holder != nil && (paths == nil || isApart && g.Flat.LiveBytes() >= first.Flat.LiveBytes()/lesserHolder) {
			paths = append(paths, display.Safe(render.Holder(fromCheckedFunction(g.Holder))))
		}
	}
	return paths
}

func (f *finding) setHolders(h holders) {
	f.held = h.heap
	if h.err != nil {
		f.notes = append(f.notes, "What holds it is not known: "+h.err.Error())
	}
}

// holdersOf returns the holders of some items.
func (f *finding) holdersOf(items []item) []string {
	if f.held == nil {
		return nil
	}
	var sites []*site
	for _, it := range items {
		sites = append(sites, it.sites...)
	}
	return pathsThatHold(f.held, sites)
}

// checkedFunction is the root of the paths that go through f.
const checkedFunction = "f"

// fromCheckedFunction starts a path at f, if it goes through the check's own frame.
func fromCheckedFunction(h *model.Holder) *model.Holder {
	steps := h.Steps()
	own := slices.IndexFunc(steps, func(s model.Step) bool { return s.Kind == model.StepLocal && s.Owner == "leakcheck.findLeak" })
	if own < 0 {
		return h
	}
	h = model.NewHolder(nil, model.Step{Name: checkedFunction})
	for _, step := range steps[own+1:] {
		// The check's other variables reach f too.
		if step.SharedWith.Has(isLocalOfCheck) {
			step.SharedWith = nil
		}
		h = model.NewHolder(h, step)
	}
	return h
}

func isLocalOfCheck(s *model.Step) bool {
	return s.Kind == model.StepLocal && (strings.HasPrefix(s.Owner, "leakcheck.") || strings.HasPrefix(s.Owner, "alloctest."))
}
