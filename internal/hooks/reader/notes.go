package reader

import (
	"fmt"
	"sync/atomic"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/index"
)

// flaws are what one read found amiss, and that the entries do not show.
type flaws struct {
	damagedSites               int
	roundedBytes, outsideBytes int64
}

func (r *Reader) note(facts *index.Facts, h *table.Header, found table.Collections, f flaws) {
	if r.refusal != "" {
		facts.Note(r.refusal)
	}
	if lost := atomic.LoadUint64(&h.Lost); lost > 0 {
		facts.Note(fmt.Sprintf("The profiler ran short of memory: %d samples are left out.", lost))
	}
	if f.damagedSites > 0 {
		facts.Note(fmt.Sprintf("%d damaged or half-written entries are left out.", f.damagedSites))
	}
	if f.roundedBytes > 0 {
		facts.Note("There were too many distinct sizes: those of " + display.Bytes(f.roundedBytes) + " in objects above 512 KiB are rounded, by at most 3 %.")
	}
	if f.outsideBytes > 0 {
		facts.Note(display.Bytes(f.outsideBytes) + " was allocated under code outside the binary, such as a plugin, whose frames have no names: a session inside the program names them.")
	}
	if atomic.LoadUint32(&h.Flags)&table.ForeignLabels != 0 {
		facts.Note("Some goroutine had another library's data in place of its pprof labels, and so counts as having none.")
	}
	if found.Blurred {
		facts.Note("This recording of version 1 was caught during a sweep: some of what is live may count as recent.")
	}
	if h.Version == 1 && h.Rate > table.SplitTinyRateVersion1 {
		facts.Note("At this rate, tiny objects that share a block count as one.")
	}
}

func refusalNote(size int64, at *index.Frame) string {
	return fmt.Sprintf("The program died asking for %s at %s %s:%d. That counts as allocated, and as recent.", display.Bytes(size), at.Name(), at.File, at.Line)
}
