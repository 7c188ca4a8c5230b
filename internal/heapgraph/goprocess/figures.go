package goprocess

import (
	"math"

	"github.com/allocprof/allocprof/internal/heapgraph/procmem"
)

// The binary describes neither gcController nor memstats. These are their fields, in
// words. Each record is recognized by some of them, and a test compares all with DWARF.
const (
	pacerPercent   = 0 // the low half
	pacerLimit     = 1
	pacerGlobals   = 18
	pacerMarked    = 19
	pacerInUse     = 34
	pacerReleased  = 35
	pacerFree      = 36
	pacerAllocated = 37
	pacerFreed     = 38
	pacerMapped    = 39

	// memstats starts with three sets of changes, which add up to the heap's figures.
	statisticsSets   = 3
	statisticsStacks = 3 // in each set
	// These count from the end of the sets.
	statisticsSpans       = 3
	statisticsCaches      = 4
	statisticsBuckets     = 5
	statisticsCollector   = 6
	statisticsOther       = 7
	statisticsEnds        = 266 // of the last GCs
	statisticsCollections = 522 // the low half; the high half has the forced ones
	statisticsShare       = 523
)

// Figures is the runtime's own account of its memory, in bytes.
type Figures struct {
	Marked                        int64 // by the last GC
	Objects, Unused, Free, Stacks int64 // these make up the heap
	Released                      int64 // heap that was given back to the system
	Runtime, Buckets              int64 // the runtime's tables, and those of its profiles
	Allocated                     int64 // since the start
	Limit                         int64 // GOMEMLIMIT, or 0

	GOGC    int64
	GCEnds  []uint64 // of the last ones, in Unix nanoseconds
	GCShare float64  // as MemStats.GCCPUFraction

	Collections int64 // that have ended
	Forced      int64 // those of them that the program asked for
	Goroutines  int64 // as runtime.NumGoroutine counts them
	// HeapAddress is that of some object.
	HeapAddress uint64
}

// Figures reads them as they are now.
func (p *Process) Figures(budget Budget) (Figures, error) {
	memory := procmem.New(p.source, budget.Err)
	f := p.readFigures(memory)
	f.HeapAddress = memory.Word(memory.Word(p.variables.goroutines))
	code := newCodeCache(p)
	record := make([]byte, p.layout.goroutine.size)
	for address := range listed(memory, p.variables.goroutines) {
		g, ok := p.readGoroutine(memory, address, record)
		if ok && !g.isDead() && !code.at(g.function).startsSystemGoroutine {
			f.Goroutines++
		}
	}
	return f, memory.Err()
}

func (p *Process) readFigures(memory *procmem.Memory) Figures {
	var pacer [pacerMapped + 1]uint64
	sets := statisticsSets * p.layout.setWords
	words := make([]uint64, sets+statisticsShare+1)
	statistics := words[sets:]
	if !memory.Words(p.variables.pacer, pacer[:]) || !memory.Words(p.variables.statistics, words) {
		memory.Fail(ErrNotStarted)
		return Figures{}
	}
	// The words are not of one instant, so a difference may be a little below zero.
	bytes := func(n uint64) int64 { return min(max(int64(n), 0), addressLimit/16) }
	var stacks uint64
	for set := range uint64(statisticsSets) {
		stacks += words[set*p.layout.setWords+statisticsStacks]
	}
	inUse := bytes(pacer[pacerInUse])
	f := Figures{
		Marked: bytes(pacer[pacerMarked]), Objects: min(bytes(pacer[pacerAllocated]-pacer[pacerFreed]), inUse),
		Free: bytes(pacer[pacerFree]), Stacks: bytes(stacks), Released: bytes(pacer[pacerReleased]),
		Buckets: bytes(statistics[statisticsBuckets]), Allocated: int64(pacer[pacerAllocated] & math.MaxInt64),
		Collections: int64(uint32(statistics[statisticsCollections])), Forced: int64(statistics[statisticsCollections] >> 32),
		GOGC: int64(int32(pacer[pacerPercent])), GCEnds: statistics[statisticsEnds:statisticsCollections],
	}
	if share := math.Float64frombits(statistics[statisticsShare]); 0 <= share && share <= 1 {
		f.GCShare = share
	}
	f.Unused = inUse - f.Objects
	f.Runtime = max(bytes(pacer[pacerMapped])-inUse-f.Free-f.Stacks-f.Buckets, 0)
	limit := pacer[pacerLimit]
	if limit < math.MaxInt64 {
		f.Limit = int64(limit)
	}
	return f
}
