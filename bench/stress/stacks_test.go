//go:build unix

package stress

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// stackLedger knows the stack of every allocation from runtime.Callers, which reads
// the compiler's tables and no frame pointer.
type stackLedger struct {
	depth int
	mu    sync.Mutex
	made  map[callers]*madeByType
}

// callers has room for the deepest window, and for the frames that a profile drops.
type callers [128 + 8]uintptr

func newStackLedger(depth int) *stackLedger {
	return &stackLedger{depth: depth, made: map[callers]*madeByType{}}
}

// add is called by the function that allocated.
func (s *stackLedger) add(made madeByType) {
	var stack callers
	runtime.Callers(3, stack[:s.depth+8])
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := s.made[stack]
	if sum == nil {
		sum = new(madeByType)
		s.made[stack] = sum
	}
	for i, n := range made {
		sum[i] += n
	}
}

func isShown(function string) bool {
	path, ours := strings.CutPrefix(function, "github.com/allocprof/allocprof/")
	return function != "runtime.goexit" && (!ours || strings.HasPrefix(path, "bench/"))
}

// compare fails unless each type has as many objects under each stack as were made.
func (s *stackLedger) compare(t *testing.T, p *stackcollect.Profile) {
	lines := map[uintptr]string{}
	missing := map[string]int64{}
	for stack, made := range s.made {
		var shown []string
		for _, pc := range stack {
			if _, known := lines[pc]; !known && pc != 0 {
				lines[pc] = ""
				if f, _ := runtime.CallersFrames([]uintptr{pc}).Next(); isShown(f.Function) {
					lines[pc] = fmt.Sprint(f.Function, ":", f.Line)
				}
			}
			if lines[pc] != "" && len(shown) < s.depth-1 {
				shown = append(shown, lines[pc])
			}
		}
		for i, n := range made {
			missing[typeNames[i]+"\n"+strings.Join(shown, "\n")] += int64(n)
		}
	}
	for _, e := range p.Entries {
		if slices.Contains(typeNames[:], e.Type) {
			var shown []string
			for _, f := range e.Stack[1:] {
				shown = append(shown, fmt.Sprint(f.Function, ":", f.Line))
			}
			missing[e.Type+"\n"+strings.Join(shown, "\n")] -= e.Allocs
		}
	}
	wrong := 0
	for stack, n := range missing {
		if n == 0 {
			continue
		}
		wrong++
		if wrong <= 4 {
			t.Errorf("runtime.Callers saw %+d more than the profile of %s", n, stack)
		}
	}
	if wrong > 0 {
		t.Errorf("%d of %d stacks differ", wrong, len(missing))
	}
}

// wanderer goes up and down the stack at random, through one indirect call to
// functions whose frames differ in size. What they never write keeps the return
// addresses of earlier calls, just where the runtime last saw them.
type wanderer struct {
	*ledger
	random        *rand.Rand
	steps, target int
	rooms         [3]func(*wanderer, int)
}

//go:noinline
func (w *wanderer) wander(depth int) {
	for w.steps > 0 && depth <= w.target {
		switch {
		case depth < w.target:
			w.rooms[w.random.IntN(len(w.rooms))](w, depth+1)
		case w.steps%50 == 0:
			w.target = w.random.IntN(100)
			w.steps--
		default:
			w.allocate(1 + w.steps%2)
			w.target = max(w.target+w.random.IntN(7)-3, 0)
			w.steps--
			if w.steps%997 == 0 {
				runtime.GC() // which shrinks the stack
			}
		}
	}
}

//go:noinline
func use([]int) {}

func smallRoom(w *wanderer, depth int) { w.wander(depth) }

func middleRoom(w *wanderer, depth int) {
	if depth < 0 {
		use(make([]int, 12))
	}
	w.wander(depth)
}

func largeRoom(w *wanderer, depth int) {
	if depth < 0 {
		use(make([]int, 100))
	}
	w.wander(depth)
}

func wanderAbout(l *ledger) {
	const routes = 4 // so that stacks come again, and fit the table however long this runs
	l.repeat(3, func(i int) {
		w := wanderer{ledger: l, random: rand.New(rand.NewPCG(1, uint64(i%routes))), steps: 1200}
		w.rooms = [...]func(*wanderer, int){smallRoom, middleRoom, largeRoom}
		var fresh sync.WaitGroup
		fresh.Go(func() { w.wander(0) })
		fresh.Wait()
	})
}

func TestStacksThatKeepChanging(t *testing.T) {
	exact(t, wanderAbout)
	t.Run("deepest", func(t *testing.T) { exactAtDepth(t, wanderAbout, 128) })
	t.Run("shallowest", func(t *testing.T) { exactAtDepth(t, wanderAbout, 1) })
	t.Run("beside a deeper window", func(t *testing.T) {
		deeper, err := sampler.Start(sampler.Rate(64), sampler.Depth(60))
		if err != nil {
			t.Fatal(err)
		}
		defer deeper.Close()
		exactAtDepth(t, wanderAbout, 8)
	})
}

// descend turns off at one level, by a call that leaves every frame in its place.
//
//go:noinline
func descend(l *ledger, levels, turn int) {
	switch levels {
	case 0:
		l.allocate(1)
	case turn:
		descend(l, levels-1, -1)
	default:
		descend(l, levels-1, turn)
	}
}

func TestStacksThatDifferInOneFrame(t *testing.T) {
	const levels = 100
	exactAtDepth(t, func(l *ledger) {
		l.repeat(2*levels, func(i int) { descend(l, levels, i%2*(i/2%levels+1)) })
	}, 128)
}
