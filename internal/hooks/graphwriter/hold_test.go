package graphwriter

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/allocprof/allocprof/internal/hooks/table"
)

func TestPlainBuildSaysSo(t *testing.T) {
	if Available() {
		t.Skip("needs the plain build")
	}
	if err := Write(os.Stdout, 0); err == nil || !strings.Contains(err.Error(), "built by allochook") {
		t.Errorf("got %v", err)
	}
}

// stuckWalk starts a walk into a pipe that nobody reads, as if on a dead disk,
// and returns once it holds the collector. finish lets it end.
func stuckWalk(t *testing.T) (finish func() table.WalkProblem) {
	emptyFile(t)
	ballast := tree(18) // its graph is more than a pipe holds
	runtime.GC()
	from, to, err := os.Pipe()
	check(t, err)
	outcome := make(chan table.WalkOutcome, 1)
	go func() {
		outcome <- link.Write(table.WalkOrder{File: to.Fd()})
		_ = to.Close()
	}()
	buffer := make([]byte, 64<<10)
	_, err = from.Read(buffer[:1])
	check(t, err)
	finish = sync.OnceValue(func() table.WalkProblem {
		for err == nil {
			_, err = from.Read(buffer)
		}
		_ = from.Close()
		runtime.KeepAlive(ballast)
		return (<-outcome).Problem
	})
	t.Cleanup(func() { finish() })
	return finish
}

var garbage []byte

func churn(bytes int) {
	for range bytes >> 16 {
		garbage = make([]byte, 1<<16)
	}
}

func cycles() uint64 { return metric("/gc/cycles/total:gc-cycles") }

func TestAllocationGoesOnWhileTheCollectorWaits(t *testing.T) {
	finish := stuckWalk(t)
	before := cycles()
	churn(int(3 * metric("/gc/heap/goal:bytes")))
	if cycles() != before {
		t.Error("the collector ran during the walk")
	}
	if problem := finish(); problem != 0 {
		t.Error(problem.Text())
	}
	// With no more allocation, only the end of the walk can have started it.
	for cycles() == before {
		runtime.Gosched()
	}
}

func TestForcedCollectionWaitsForTheWalk(t *testing.T) {
	finish := stuckWalk(t)
	before := cycles()
	var forcing sync.WaitGroup
	forcing.Go(runtime.GC)
	for stacks := make([]byte, 1<<20); !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "[wait for GC cycle"); {
		runtime.Gosched()
	}
	if problem := finish(); problem != 0 {
		t.Error(problem.Text())
	}
	if forcing.Wait(); cycles() == before {
		t.Error("GC returned without a collection")
	}
}

func goMemory() uint64 {
	return metric("/memory/classes/total:bytes") - metric("/memory/classes/heap/released:bytes")
}

func TestGivesWayBeforeTheMemoryLimit(t *testing.T) {
	debug.FreeOSMemory()
	limit := goMemory() + 64<<20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(limit)))
	finish := stuckWalk(t)
	for before := cycles(); cycles() == before; churn(1 << 16) {
		// What is allocated while the collector marks comes on top.
		if used := goMemory(); used > limit+limit/4 {
			t.Fatalf("%d bytes are in use, under a limit of %d", used, limit)
		}
	}
	if problem := finish(); problem != table.WalkNearGoLimit {
		t.Errorf("got problem %d", problem)
	}
	take(t, 0)
}

func TestCallsAtOnceTakeTurns(t *testing.T) {
	files := []*os.File{emptyFile(t), emptyFile(t), emptyFile(t)}
	runtime.GC()
	var writing sync.WaitGroup
	for _, f := range files {
		writing.Go(func() {
			if err := Write(f, 0); err != nil {
				t.Error(err)
			}
		})
	}
	writing.Wait()
	for _, f := range files {
		if g := load(t, f); !g.At(addressOf(f)).Reachable {
			t.Error("a graph lacks its own file")
		}
	}
}

func TestInSynctestBubble(t *testing.T) {
	emptyFile(t)
	synctest.Test(t, func(t *testing.T) { take(t, 0) })
}

func TestAllocatesNothing(t *testing.T) {
	order := table.WalkOrder{File: emptyFile(t).Fd()}
	runtime.GC()
	if n := testing.AllocsPerRun(20, func() { link.Write(order) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFullDisk(t *testing.T) {
	emptyFile(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	if err := link.Write(table.WalkOrder{File: full.Fd()}).Err("x"); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	if err := Write(full, 0); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
	take(t, 0)
}
