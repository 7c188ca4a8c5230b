package alloctest

import (
	"encoding/binary"
	"runtime/metrics"

	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/internal/session/settle"
	"github.com/allocprof/allocprof/stackcollect"
)

// The smallest stack that the runtime gives a goroutine.
const goroutineBytes = 2048

// site is a place where memory may pile up: a stack that allocates, or the
// goroutines that run one function.
type site struct {
	stack    []stackcollect.Frame
	typeName string
	offHeap  bool
	cut      bool
	// These are set if the site is goroutines.
	entryPoint string
	startedAt  stackcollect.Frame
	// foreign says that nothing marks the site as f's. It may be the work of a
	// parallel test, or of a server that f talks to.
	foreign bool
}

func (s *site) inGoHeap() bool { return !s.offHeap && s.entryPoint == "" }

// reading is what was reachable at one moment.
type reading struct {
	runs   int // of f, so far
	live   map[*site]stackcollect.Usage
	made   map[*site]int64 // objects allocated so far, freed or not
	heap   int64           // live bytes of the whole process
	memory int64           // those, and C's since the check began
	alone  bool            // no goroutine was at work but the check's
}

func (r reading) add(s *site, objects, bytes int64) {
	u := r.live[s]
	r.live[s] = stackcollect.Usage{Objects: u.Objects + objects, Bytes: u.Bytes + bytes}
}

// watcher runs f and takes readings.
type watcher struct {
	*config
	*windows
	f         func()
	runsSoFar int
	sites     map[string]*site
	// sum adds up f's own allocations, for a leak that is spread over so many
	// stacks that none of them grows steadily.
	sum *site
}

func newWatcher(f func(), c *config) (*watcher, error) {
	opened, err := openWindows(ownWork | allWork)
	if err != nil {
		return nil, err
	}
	return &watcher{config: c, windows: opened, f: f, sites: map[string]*site{}, sum: &site{}}, nil
}

// run calls f n times, or until live memory exceeds a limit that is not 0.
// It returns how many runs are left.
func (w *watcher) run(n int, heapLimit int64) int {
	heap := liveHeapSample()
	// Which line is charged for a shared block must not depend on what ran before.
	padTinyBlock(tinyBlock)
	for done := 1; done <= n; done++ {
		w.runOnce()
		if heapLimit != 0 && (done < 16 || done%16 == 0) && readLiveHeap(heap)+w.all.LiveInC() > heapLimit {
			return n - done
		}
	}
	return 0
}

func (w *watcher) runOnce() {
	session.Own(w.owner, w.f)
	w.runsSoFar++
}

func liveHeapSample() []metrics.Sample { return []metrics.Sample{{Name: "/gc/heap/live:bytes"}} }

func readLiveHeap(sample []metrics.Sample) int64 {
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func (w *watcher) read() (reading, error) { return aside(w.takeReading) }

func (w *watcher) takeReading() (reading, error) {
	settle.Heap()
	r := reading{runs: w.runsSoFar, live: map[*site]stackcollect.Usage{}, made: map[*site]int64{}, heap: readLiveHeap(liveHeapSample())}
	if err := w.addAllocations(r, w.own, false); err != nil {
		return r, err
	}
	if err := w.addAllocations(r, w.all, true); err != nil {
		return r, err
	}
	if w.wholeHeap {
		r.add(w.site("heap", site{typeName: "the whole heap"}), 0, r.heap)
	}
	r.memory = r.heap + w.all.LiveInC()
	w.addGoroutines(&r)
	return r, nil
}

func (w *watcher) addAllocations(r reading, window *session.Session, foreign bool) error {
	p, err := window.Peek()
	if err != nil {
		return err
	}
	var key []byte
	for i := range p.Entries {
		e := &p.Entries[i]
		if w.ignores(e.Stack) {
			continue
		}
		key = append(key[:0], e.Type...)
		for _, f := range e.Stack {
			key = binary.LittleEndian.AppendUint64(key, f.PC)
		}
		s := w.site(string(key), siteOf(e, foreign))
		if !foreign {
			s.foreign = false
			r.add(w.sum, e.LiveObjects(), e.LiveBytes())
		}
		// The window on all work repeats f's own.
		if s.foreign != foreign {
			continue
		}
		if r.made[s] += e.Allocs; e.LiveBytes() > 0 {
			r.add(s, e.LiveObjects(), e.LiveBytes())
		}
	}
	return nil
}

func siteOf(e *stackcollect.Entry, foreign bool) site {
	return site{stack: e.Stack, typeName: e.Type, offHeap: e.OffHeap, cut: e.Truncated, foreign: foreign}
}

func (w *watcher) addGoroutines(r *reading) {
	var atWork int64
	for _, g := range listGoroutines() {
		if g.waitsForTests() {
			continue
		}
		if atWork += g.count; w.ignores(g.stack) {
			continue
		}
		s := w.site("go "+g.entryPoint(), site{entryPoint: g.entryPoint(), foreign: true})
		if _, seen := r.live[s]; !seen {
			s.stack = g.stack // where most of them are now
		}
		r.add(s, g.count, g.count*goroutineBytes)
	}
	r.alone = atWork == 2 // this one, and the one that waits for it
}

func (w *watcher) site(key string, first site) *site {
	if w.sites[key] == nil {
		w.sites[key] = new(first)
	}
	return w.sites[key]
}
