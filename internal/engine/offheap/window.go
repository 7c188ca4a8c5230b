package offheap

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/names/stacks"
	"github.com/allocprof/allocprof/stackcollect"
)

var windows struct {
	changing sync.Mutex
	open     atomic.Pointer[[]*Window] // replaced, never edited; nil if none
}

func openWindows() []*Window {
	if open := windows.open.Load(); open != nil {
		return *open
	}
	return nil
}

// Window counts the blocks reported since it was opened.
type Window struct {
	config engine.Config
	ended  atomic.Bool
	ledger atomic.Pointer[ledger] // made by the first sample: most programs have none
}

// Open opens a window.
func Open(config engine.Config) *Window {
	config.Rate = config.OwnRate()
	w := &Window{config: config}
	windows.changing.Lock()
	defer windows.changing.Unlock()
	windows.open.Store(new(append(slices.Clone(openWindows()), w)))
	return w
}

func (w *Window) ensureLedger() *ledger {
	if w.ledger.Load() == nil {
		w.ledger.CompareAndSwap(nil, newLedger(w.config.Rate, w.config.MaxStacks, maxBlocks))
	}
	return w.ledger.Load()
}

// End stops counting allocations. Frees count until Close.
func (w *Window) End() { w.ended.Store(true) }

// Empty reports whether nothing has been sampled.
func (w *Window) Empty() bool { return w.ledger.Load() == nil }

// Read adds the figures so far to into, and returns notes for the profile.
func (w *Window) Read(into *stackcollect.Collector) (notes []string) {
	l := w.ledger.Load()
	if l == nil {
		return nil
	}
	cleaner := stacks.NewCleaner(w.config.Depth, stackcollect.CallerFrame)
	l.collector.Each(func(site stackcollect.Site, sum stackcollect.Sum) {
		if cleaned := cleaner.Clean(site.Stack, site.Truncated); !cleaned.Own {
			site.Stack, site.Truncated = cleaned.Stack, cleaned.Truncated
			into.Add(site, sum)
		}
	})
	if hooked.Present() {
		notes = append(notes, "Peak and lifetimes leave out memory outside the Go heap.")
	}
	if blocks := l.unfollowed(); blocks > 0 {
		notes = append(notes, fmt.Sprintf("Too many sampled blocks were live outside the Go heap: %d were not followed, and count as live even if freed. Use a larger Rate.", blocks))
	}
	return notes
}

// Close releases the window.
func (w *Window) Close() {
	windows.changing.Lock()
	defer windows.changing.Unlock()
	rest := slices.DeleteFunc(slices.Clone(openWindows()), func(other *Window) bool { return other == w })
	if len(rest) == 0 {
		windows.open.Store(nil)
	} else {
		windows.open.Store(&rest)
	}
}
