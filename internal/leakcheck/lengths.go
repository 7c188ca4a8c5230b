package leakcheck

import (
	"context"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/accept"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/input/self"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/selfmap"
)

// A slice or a map with room to spare gains elements and allocates nothing, so no window
// sees it. The heap graph has its length. That is judged by the same rounds as bytes are,
// but a graph is slow to name, so only the containers that have gained are followed.

// containers are the program's maps, slices and channels in one graph, by path.
type containers map[string]container

type container struct {
	holder *model.Holder
	bytes  int64 // of its own storage
}

func hasLength(h *model.Holder) bool {
	return h.Container != model.ContainerNone && h.Container != model.ContainerArray
}

// containersIn leaves out those of Go and of this library, and those that have objects which
// are ignored or excused.
func (c *config) containersIn(x *index.Index) containers {
	if x == nil {
		return nil
	}
	found, ignored := containers{}, map[*model.Holder]bool{}
	bytes := map[*model.Holder]int64{}
	for _, e := range x.Entries() {
		bytes[e.Holder] += x.Value(e, model.InuseSpace)
		stack := framesOf(x, e)
		isIgnored := c.ignoresCallIn(stack) || isExcused(stack)
		for h := e.Holder; h != nil; h = h.Parent {
			bytes[h] += 0
			ignored[h] = ignored[h] || isIgnored
		}
	}
	for h := range bytes {
		if h == nil || !hasLength(h) || ignored[h] {
			continue
		}
		if own := fromCheckedFunction(h); isProgramsOwn(own) {
			found[own.String()] = container{h, bytes[h]}
		}
	}
	return found
}

func framesOf(x *index.Index, e *index.Entry) []model.Frame {
	stack := make([]model.Frame, len(e.Stack))
	for i, frame := range e.Stack {
		stack[i] = x.Frames[frame]
	}
	return stack
}

// isProgramsOwn reports whether a path starts in the user's code or a dependency, and does
// not go through the check's own state, or a testing.T, which keeps what a test logs.
func isProgramsOwn(h *model.Holder) bool {
	if h.Has(isInTypeOf("testing")) || h.Has(isInTypeOf("leakcheck")) {
		return false
	}
	switch root := h.Steps()[0]; root.Kind {
	case model.StepNamed:
		variable := model.Frame{Function: root.File + root.Name}
		return root.Name == checkedFunction || isUsers(variable) && !madeByOtherCopy([]model.Frame{variable})
	case model.StepUnnamedGlobal, model.StepGoroutines:
		return root.File != "" && isUsers(frameIn(root.File)) && !h.Has(isLocalOfCheck)
	}
	return false
}

func isInTypeOf(pkg string) func(*model.Step) bool {
	return func(s *model.Step) bool {
		return s.Kind == model.StepField && strings.HasPrefix(s.Owner, pkg+".") ||
			s.Kind == model.StepDynamic && strings.HasPrefix(s.Name, "*"+pkg+".")
	}
}

func isUsers(f model.Frame) bool {
	program := selfmap.Program()
	return f.Function != "" && program.Origin(&f).Distance() == 0
}

// frameIn stands for a function of which only the file is known.
func frameIn(file string) model.Frame {
	folder := path.Dir(file)
	if rest, isStandard := strings.CutPrefix(folder, folderAbove(reflect.ValueOf(runtime.GC), "runtime")); isStandard {
		folder = rest
	}
	if rest, isOurs := strings.CutPrefix(path.Dir(file), folderAbove(reflect.ValueOf(hasLength), "internal/leakcheck")); isOurs {
		folder = module + rest
	}
	return model.Frame{Function: folder + ".f", File: file}
}

// folderAbove returns where the source of a function's package is, less the package's path.
func folderAbove(function reflect.Value, packagePath string) string {
	file, _ := runtime.FuncForPC(function.Pointer()).FileLine(function.Pointer())
	return strings.TrimSuffix(path.Dir(file), packagePath)
}

// gainedSince returns those that an earlier graph had too, with fewer elements. Where a path
// has more containers than before, those were allocated, and a window has seen that.
func (now containers) gainedSince(before containers) containers {
	gained := containers{}
	for key, c := range now {
		then, existed := before[key]
		if existed && c.holder.Length > then.holder.Length && c.holder.Containers <= then.holder.Containers {
			gained[key] = c
		}
	}
	return gained
}

// readLengths is the quick look at all containers, with no names. It returns nil where
// there are no heap graphs.
func readLengths() self.Lengths {
	lengths, _ := onOwnGoroutine(func() (self.Lengths, error) { return self.ReadLengths(context.Background()) })
	return lengths
}

// containersThatGained returns those that may have gained an element for each of so many
// runs. Mostly none has, and then nothing needs a name.
func (s *search) containersThatGained(before self.Lengths, runs int) containers {
	gains := before.ThatGained(runs)
	if gains == nil {
		return nil
	}
	var addresses []uint64
	for _, g := range gains {
		addresses = append(addresses, g.Address)
	}
	held := s.look(addresses...)
	// The runtime's own caches gain too, and so does garbage whose place is taken again.
	gains = slices.DeleteFunc(gains, func(g self.Gain) bool {
		if h := held.at[g.Address]; h != nil {
			return !isProgramsOwn(fromCheckedFunction(h))
		}
		return !g.IsGlobal
	})
	gained := containers{}
	for key, c := range s.containersIn(held.heap) {
		// An object may have several slices, so the length must tell which. A step that stands
		// for several containers has their sum.
		mayBe := func(g self.Gain) bool {
			return c.holder.Length == g.Length || c.holder.Length > g.Length && (c.holder.Containers > 1 || !s.history.alwaysAlone())
		}
		if slices.ContainsFunc(gains, mayBe) {
			gained[key] = c
		}
	}
	return gained
}

// judgeLengths begins a new history, in which the containers are the only sites.
func (s *search) judgeLengths(followed containers) (holders, error) {
	s.followed = map[string]*site{}
	var sites []*site
	for key, c := range followed {
		s.followed[key] = &site{holder: c.holder, isContainer: true, unattributed: !s.history.latest().alone}
		sites = append(sites, s.followed[key])
	}
	if s.suite != nil {
		if err := s.findFillers(s.suite.repeated(), sites); err != nil {
			return holders{}, err
		}
		s.suite.choose(sites)
	}
	base, err := s.read()
	if err != nil {
		return holders{}, err
	}
	s.history, s.began, s.timeInRuns, s.outOfTime = history{base}, realTime(), 0, false
	s.roundFactor = roundFactor // a package has fewer rounds so, and each costs a graph
	err = s.judge()
	return s.lastLook, err
}

// addLengths is a reading of the followed containers.
func (w *watcher) addLengths(r *reading) error {
	w.lastLook = w.look()
	for key, c := range w.containersIn(w.lastLook.heap) {
		if at := w.followed[key]; at != nil {
			at.holder, at.eachBytes = c.holder, max(1, c.bytes/max(c.holder.Length, c.holder.Slots, 1))
			r.add(at, c.holder.Length, c.holder.Length*nominalElement)
		}
	}
	r.alone = !othersAtWork(listGoroutines())
	return w.lastLook.err
}

// attributeExactLengths takes a container to be f's if it has gained exactly as much for each
// run in rounds of different lengths. No neighbour does that by chance, so it needs no trials.
func (s *search) attributeExactLengths() {
	h := s.history
	for _, at := range s.suspects {
		if at.isContainer && h.rounds() > 1 {
			inFirst := h[1].live[at].Objects - h[0].live[at].Objects
			isExact := inFirst*int64(h.lastRuns()) == h.lastGrowth(at).Objects*int64(h.runsIn(1))
			at.unattributed = !isExact && !h.alwaysAlone()
		}
	}
}

// findFillers gives each container a test that adds to it, by halving the tests.
func (s *search) findFillers(tests []string, sites []*site) error {
	if len(sites) == 0 || len(tests) == 0 {
		return nil
	}
	if len(tests) == 1 {
		for _, at := range sites {
			at.tests = map[string]int64{tests[0]: nominalElement}
		}
		return nil
	}
	half := len(tests) / 2
	before := map[*site]int64{}
	for _, at := range sites {
		before[at] = at.holder.Length
	}
	s.suite.chooseTests(tests[:half])
	s.f()
	now, err := s.read()
	if err != nil {
		return err
	}
	var gained, rest []*site
	for _, at := range sites {
		if now.live[at].Objects > before[at] {
			gained = append(gained, at)
		} else {
			rest = append(rest, at)
		}
	}
	if err := s.findFillers(tests[:half], gained); err != nil {
		return err
	}
	return s.findFillers(tests[half:], rest)
}

// notHolding drops the containers on the paths of sites that have had their verdict,
// and those below them.
func (all containers) notHolding(sites []*site) containers {
	for _, at := range sites {
		if at.holder == nil {
			continue
		}
		held := fromCheckedFunction(at.holder).String()
		for key := range all {
			if accept.Matches(key, held) || accept.Matches(held, key) {
				delete(all, key)
			}
		}
	}
	return all
}
