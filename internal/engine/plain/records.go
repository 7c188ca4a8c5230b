package plain

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/engine"
)

// records are the runtime's heap records. The runtime keeps one for each stack
// and size, lists the newest first and drops none, so an index from the oldest
// names the same record for the life of the process.
//
// How they are read depends on the Go release. runtime.MemProfile cuts stacks at
// 32 frames, and the only public way to the rest is to write and parse a whole
// pprof file, which adds 0.4 MB to a binary. So the releases whose layout a test
// has checked use the function behind runtime/pprof, and any other the public way.
type records struct{ newestFirst []record }

// read reuses the memory of the last call.
func (r *records) read() *records {
	for {
		n, fits := memProfile(r.newestFirst[:cap(r.newestFirst)], true)
		if fits {
			r.newestFirst = r.newestFirst[:n]
			return r
		}
		r.newestFirst = make([]record, n+n/16+32)
	}
}

func readRecords() *records { return new(records).read() }

func (r *records) len() int { return len(r.newestFirst) }

func (r *records) at(index int) *record { return &r.newestFirst[r.len()-1-index] }

// tally is a record's counts at one moment.
type tally struct {
	allocs, frees int64
	checksum      uintptr // of the stack
}

type tallies []tally

func tallyOf(r *record) tally {
	t := tally{allocs: r.AllocObjects, frees: r.FreeObjects}
	// Independent products, unlike a running hash, need not wait for each other.
	for depth, pc := range r.start() {
		t.checksum += pc * uintptr(2*depth+1)
	}
	return t
}

func readTallies() tallies {
	records := readRecords()
	all := make(tallies, records.len())
	for i := range all {
		all[i] = tallyOf(records.at(i))
	}
	return all
}

// at returns zero for a record that did not exist yet.
func (all tallies) at(index int) tally {
	if index < len(all) {
		return all[index]
	}
	return tally{}
}

var errRecordOrder = errors.New("the heap profile of " + runtime.Version() + " does not keep its records in order, which the plain engine relies on")

// check makes sure that an index still names the same record.
func (all tallies) check(records *records) error {
	if records.len() < len(all) {
		return errRecordOrder
	}
	for i, earlier := range all {
		if earlier.checksum != tallyOf(records.at(i)).checksum {
			return errRecordOrder
		}
	}
	return nil
}

func collections() int64 { return engine.Metric("/gc/cycles/total:gc-cycles") }

// packedTinyObjects counts the objects that were put in a block begun by another.
func packedTinyObjects() int64 { return engine.Metric("/gc/heap/tiny/allocs:objects") }

// runtimeDepth is how many frames the runtime keeps of a sample.
var runtimeDepth = profStackDepth(os.Getenv("GODEBUG"))

func profStackDepth(godebug string) int {
	depth := 128
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "profstackdepth="); ok {
			if n, err := strconv.Atoi(value); err == nil {
				depth = min(n, 1024)
			}
		}
	}
	return depth
}
