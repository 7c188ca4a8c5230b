//go:build ignore

package runtime

import (
	"internal/strconv"
	"internal/stringslite"
)

// allocprofSizeWatch decides when ALLOCPROF_HOLDERS_AT saves a graph.
//
// Once is not enough: garbage alone can take a healthy program to the threshold,
// days before the leak that kills it. So the graph is replaced whenever the
// process or its live heap has grown by another step.
type allocprofSizeWatch struct {
	bytes, percent uint64 // one of them is set, if it watches at all

	systemLimit uint64
	limitRead   int64

	seen, next allocprofSizes // at the last look, and for the next graph
	notBefore  int64
	backoff    int64

	reported     bool
	lastReported allocprofWalkOutcome
}

type allocprofSizes struct{ process, live uint64 }

func (w *allocprofSizeWatch) parse(text string) bool {
	if number, found := stringslite.CutSuffix(text, "%"); found {
		if n, err := strconv.ParseUint(number, 10, 64); err == nil && n <= 100 {
			w.percent = n
		}
	} else if n, ok := parseByteCount(text); ok {
		w.bytes = uint64(n)
	}
	return w.bytes != 0 || w.percent != 0
}

// threshold follows both limits, which can change while a process runs.
func (w *allocprofSizeWatch) threshold(now int64) uint64 {
	if w.percent == 0 {
		return w.bytes
	}
	if w.systemLimit == 0 || now-w.limitRead > 5e9 {
		w.systemLimit, w.limitRead = allocprofSystemMemory("").Limit, now
	}
	return min(w.systemLimit, uint64(gcController.memoryLimit.Load())) / 100 * w.percent
}

// look reports whether a graph is due, or else how long to sleep.
func (w *allocprofSizeWatch) look() (due bool, sleep int64) {
	if w.bytes == 0 && w.percent == 0 {
		return false, allocprofLongestSleep
	}
	const shortest, longest, bytesPerNanosecond = 10e6, 250e6, 2
	now := nanotime()
	if now < w.notBefore {
		return false, w.notBefore - now
	}
	threshold := w.threshold(now)
	w.seen = allocprofSizes{allocprofProcessSize(), gcController.heapMarked}
	if w.seen.live >= w.next.live {
		w.next.process = 0
	}
	target := max(threshold, w.next.process)
	if w.seen.process >= target {
		return true, 0
	}
	return false, int64(min(max((target-w.seen.process)/bytesPerNanosecond, shortest), longest))
}

// finish notes how the graph that was due has turned out.
func (w *allocprofSizeWatch) finish(path string, outcome allocprofWalkOutcome, took int64) {
	if outcome.Problem == 0 {
		step := w.seen.process / 16
		w.next, w.backoff = allocprofSizes{w.seen.process + step, w.seen.live + step}, 0
	} else {
		w.backoff = min(max(2*w.backoff, 250e6), 60e9)
	}
	// Graphs take at most a fifth of the time.
	w.notBefore = nanotime() + max(4*took, w.backoff)

	if w.reported && outcome == w.lastReported {
		return
	}
	w.reported, w.lastReported = true, outcome
	switch path = allocprofPrintable(path); outcome.Problem {
	case 0:
		print("allocprof: saved a heap graph at ", w.seen.process>>20, " MiB to ", path, "\n")
	case allocprofWalkFileError:
		print("allocprof: no heap graph saved to ", path, ": ", allocprofErrno(outcome.Errno).text(), "\n")
	default:
		print("allocprof: no heap graph saved to ", path, ": ", outcome.Problem.Text(), "\n")
	}
}
