package plain

import (
	"errors"
	"runtime"
	"runtime/metrics"
	"slices"
)

// readRecords returns the runtime's heap records, oldest first. The runtime
// keeps one for each stack and size, lists the newest first and drops none, so
// an index names the same record for the life of the process. The 32 frames of
// a record could not: deeper stacks may share them.
func readRecords() []runtime.MemProfileRecord {
	n, _ := runtime.MemProfile(nil, true)
	for {
		records := make([]runtime.MemProfileRecord, n+n/16+32)
		var ok bool
		if n, ok = runtime.MemProfile(records, true); ok {
			slices.Reverse(records[:n])
			return records[:n]
		}
	}
}

// tally is a record's counts at one moment.
type tally struct {
	allocs, frees int64
	checksum      uintptr // of the stack
}

type tallies []tally

func tallyOf(r *runtime.MemProfileRecord) tally {
	t := tally{allocs: r.AllocObjects, frees: r.FreeObjects}
	for _, pc := range r.Stack() {
		t.checksum = t.checksum*31 + pc
	}
	return t
}

func readTallies() tallies {
	records := readRecords()
	all := make(tallies, len(records))
	for i := range records {
		all[i] = tallyOf(&records[i])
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
func (all tallies) check(records []runtime.MemProfileRecord) error {
	if len(records) < len(all) {
		return errRecordOrder
	}
	for i, earlier := range all {
		if earlier.checksum != tallyOf(&records[i]).checksum {
			return errRecordOrder
		}
	}
	return nil
}

func collections() int64 { return readMetric("/gc/cycles/total:gc-cycles") }

// packedTinyObjects counts the objects that were put in a block begun by another.
func packedTinyObjects() int64 { return readMetric("/gc/heap/tiny/allocs:objects") }

func readMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	if sample[0].Value.Kind() != metrics.KindUint64 {
		return 0
	}
	return int64(sample[0].Value.Uint64())
}
