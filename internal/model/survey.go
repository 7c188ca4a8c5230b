package model

// Survey is what a look at a process has found besides the sizes in its account: the
// causes that a part of it can have, other than a leak. Profiles share it, so it must
// not be changed.
type Survey struct {
	// IsRecorded says that the process keeps a recording, or kept one.
	IsRecorded bool
	// IsMeasured says that /proc could be read. Otherwise Code and Files have what is
	// mapped and not what is resident, and there is no StackBytes, OpenFile or PeakRSS.
	IsMeasured bool

	Collector Collector
	Threads   Threads
	C         CCode

	// Code is the binary and its libraries, and Files has the largest of the other mapped files.
	Code  int64
	Files []File

	// CgroupRest is the usage of the process's control group, less the file cache.
	CgroupRest int64
	// OpenFile is the largest file that it has open for writing, and has not mapped.
	OpenFile File
	PeakRSS  int64
}

// Collector is how the garbage collector is set, and how hard it works.
type Collector struct {
	// GOGC is below 0 if it is off.
	GOGC    int64
	HasGOGC bool
	// RecentGCs ended in the last [RecentGCSeconds]. The runtime remembers [MostRecentGCs].
	RecentGCs int64
	// CPUShare is MemStats.GCCPUFraction: of all processors, since the start.
	CPUShare float64
	// ForcedShare is the part of all GCs that calls of runtime.GC started, or 0 if that is not known.
	ForcedShare float64
}

// SetForced sets ForcedShare from two counts, which need not be of one instant.
func (c *Collector) SetForced(forced, all int64) {
	c.ForcedShare = float64(forced) / float64(max(forced, all, 1))
}

// The limits of Collector.RecentGCs.
const RecentGCSeconds, MostRecentGCs = 10, 256

// Threads are those of the operating system.
type Threads struct {
	Count int64
	// StackBytes is what is resident of the stacks that the C library gave them.
	StackBytes int64
	// Call is the call of C or of the system that was seen to block the most, leaf first.
	Call []Frame
}

// ManyThreads is more than Go makes on most machines, unless calls block them.
const ManyThreads = 50

// CCode says whether a program has C code, and whether its calls of malloc are recorded.
type CCode uint8

// The values of CCode, whose numbers are in users' files.
const (
	CUnknown CCode = iota
	NoC
	CUnseen
	CSeen  // it imports sampler/cmalloc
	CBlind // it does, and a note says why that records nothing
)

// CCodeOf returns one of the known values.
func CCodeOf(usesCgo, importsCmalloc bool) CCode {
	switch {
	case importsCmalloc:
		return CSeen
	case usesCgo:
		return CUnseen
	}
	return NoC
}

// File is one that a process uses.
type File struct {
	Path  string
	Bytes int64
	// Mappings is how often its most mapped page is mapped.
	Mappings int64
}

// Surveyed returns the process's survey, or an empty one if it has none.
func Surveyed(p *Process) *Survey {
	if p.Survey == nil {
		return new(Survey)
	}
	return p.Survey
}

// CodeBytes returns how much of the part Files may be the binary and its libraries.
func CodeBytes(p *Process, mappings []Mapping) int64 {
	if code := Surveyed(p).Code; code > 0 {
		return code
	}
	if len(mappings) == 0 {
		return p.End.Files
	}
	// Mappings have only the instructions, which are over a third of a program.
	var instructions uint64
	for _, m := range mappings {
		instructions += min(m.Limit-m.Start, 1<<40)
	}
	return int64(min(3*instructions, uint64(p.End.Files)))
}
