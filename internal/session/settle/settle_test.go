package settle

import (
	"runtime"
	"sync/atomic"
	"testing"
)

type object struct{ _ [4]*byte }

func collectionsOfHeap() uint32 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Heap()
	runtime.ReadMemStats(&after)
	return after.NumForcedGC - before.NumForcedGC
}

func TestQuietHeapTakesTheFewestCollections(t *testing.T) {
	Heap()
	if got := collectionsOfHeap(); got != minCollections {
		t.Errorf("%d collections, want %d", got, minCollections)
	}
}

func TestEndlessFinalizerDoesNotHoldTheCaller(t *testing.T) {
	var stop atomic.Bool
	defer Heap()
	defer stop.Store(true)
	var again func(*object)
	again = func(o *object) {
		if !stop.Load() {
			runtime.SetFinalizer(o, again)
		}
	}
	again(new(object))
	if got := collectionsOfHeap(); got > maxCollections {
		t.Errorf("%d collections, want at most %d", got, maxCollections)
	}
}

func TestBlockedFinalizerDoesNotHoldTheCaller(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	runtime.SetFinalizer(new(object), func(*object) { close(started); <-release })
	Heap()
	<-started
	if queued, run := finalizers(); run >= queued {
		t.Errorf("the runtime counts %d of %d finalizers as run while one is blocked", run, queued)
	}
	close(release)
	Heap()
}
