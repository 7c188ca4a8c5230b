package plain

import (
	"fmt"
	"runtime"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/marker"
	"github.com/allocprof/allocprof/internal/names/stacks"
	"github.com/allocprof/allocprof/internal/stream"
	"github.com/allocprof/allocprof/stackcollect"
)

// tinyBlock is the size of the blocks that small objects without pointers share.
const tinyBlock = 16

// sample is what the window added to one record.
type sample struct {
	stackcollect.Observed
	index int
	stack []uintptr
	cut   bool
}

func (w *window) Read(into stream.Sink) (engine.Facts, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	facts := engine.Facts{Engine: stackcollect.EnginePlain, Rate: w.rate, LiveIsNet: true}
	if !w.begin() {
		facts.Notes = append(facts.Notes, "The window has not begun: it waits for collections to publish the samples of an earlier, finer rate.")
		return facts, nil
	}
	packed := packedTinyObjects() - w.tinyBase
	cleaner := stacks.NewCleaner(w.config.Depth, stackcollect.CallerFrame)
	samples, err := w.samples(cleaner)
	if err != nil {
		return facts, err
	}

	var tinyBlocks, tooDeep int64
	for i := range samples {
		s := &samples[i]
		cleaned := cleaner.Clean(s.stack, s.cut)
		if cleaned.Own || cleaned.Bookkeeping && w.config.NoBookkeeping {
			continue
		}
		sum, marks := s.Estimate(), marker.Read(s.stack)
		if s.cut && marker.Used() && (!marks.HasTag || w.config.Owner != 0 && !marks.HasOwner) {
			tooDeep += sum.Allocs
		}
		if !w.config.Admits(marks.Tag, marks.Owner) {
			continue
		}
		if s.Size == tinyBlock {
			tinyBlocks += sum.Allocs
		}
		into.Add(stackcollect.Site{Stack: cleaned.Stack, Truncated: cleaned.Truncated, Type: typeOf(s), Tag: marks.Tag}, sum)
	}

	// The runtime counts for the whole process, and is up to date only after a collection.
	if !w.config.OnlyScoped && w.config.Owner == 0 && !w.config.NoGC {
		facts.UnplacedObjects = min(packed, tinyBlocks*(tinyBlock-1))
	}
	if tooDeep > 0 {
		facts.Notes = append(facts.Notes, fmt.Sprintf("%d allocations were over %d frames deep, so a Scope around them may have been missed.", tooDeep, runtimeDepth))
	}
	if w.unprimed > 0 {
		facts.Notes = append(facts.Notes, fmt.Sprintf("The machine was too busy for every processor to take up the rate at the start: up to %d samples may be spurious.", w.unprimed))
	}
	if rates.changedByProgram() {
		facts.Notes = append(facts.Notes, "The program changed runtime.MemProfileRate during the window, so the figures are scaled wrongly.")
	}
	return facts, nil
}

// samples returns the records that grew, with stacks as deep as the runtime has.
func (w *window) samples(cleaner *stacks.Cleaner) ([]sample, error) {
	records := readRecords()
	if err := w.baseline.check(records); err != nil {
		return nil, err
	}
	var samples []sample
	for i := range records {
		if seen := w.observe(i, &records[i]); seen.Allocs > 0 {
			stack := records[i].Stack()
			cut := len(stack) >= min(len(records[i].Stack0), runtimeDepth)
			samples = append(samples, sample{Observed: seen, index: i, stack: stack, cut: cut})
		}
	}
	var cut []*sample
	for i := range samples {
		if s := &samples[i]; s.cut && !cleaner.Clean(s.stack, true).Own {
			cut = append(cut, s)
		}
	}
	return samples, deepen(cut)
}

func (w *window) observe(index int, r *runtime.MemProfileRecord) stackcollect.Observed {
	before := w.baseline.at(index)
	allocs := r.AllocObjects - before.allocs
	if allocs <= 0 {
		return stackcollect.Observed{}
	}
	// A free cannot be matched to its allocation, so this is net growth.
	live := max(allocs-(r.FreeObjects-before.frees), 0)
	if w.final != nil {
		allocs = w.final.at(index).allocs - before.allocs
	}
	return stackcollect.Observed{Size: r.AllocBytes / r.AllocObjects, Rate: w.rate, Allocs: allocs, Frees: max(allocs-live, 0)}
}
