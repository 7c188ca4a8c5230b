package goprocess

import (
	"debug/dwarf"
	"debug/elf"
	"strings"
	"testing"
)

// runtimeStructs returns the runtime's and its ABI's, by name.
func runtimeStructs(t *testing.T, f *elf.File) map[string]*dwarf.StructType {
	t.Helper()
	data, err := f.DWARF()
	must(t, err)
	structs := map[string]*dwarf.StructType{}
	for r := data.Reader(); ; {
		entry, err := r.Next()
		must(t, err)
		if entry == nil {
			return structs
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		if entry.Tag == dwarf.TagStructType && (strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/abi.")) {
			found, err := data.Type(entry.Offset)
			must(t, err)
			structs[name], _ = found.(*dwarf.StructType)
		}
	}
}

// checkAgainstDWARF checks all that the reader does not take from a type descriptor.
func checkAgainstDWARF(t *testing.T, path string, p *Process) {
	t.Helper()
	f, err := elf.Open(path)
	must(t, err)
	defer f.Close()
	structs := runtimeStructs(t, f)
	// A name alone gives a struct's size.
	wordOf := func(path string) uint64 {
		name, field, _ := strings.Cut(path, " ")
		if s := structs[name]; s != nil && field == "" {
			return uint64(s.Size()) / wordSize
		} else if s != nil {
			for _, part := range s.Field {
				if part.Name == field {
					return uint64(part.ByteOffset) / wordSize
				}
			}
		}
		t.Fatalf("the DWARF has no %s", path)
		return 0
	}
	const pacer, statistics = "runtime.gcControllerState ", "runtime.mstats "
	header, sets := p.layout.special.size/wordSize, statisticsSets*p.layout.setWords
	words := map[string]uint64{
		pacer + "memoryLimit": pacerLimit, pacer + "globalsScan": pacerGlobals, pacer + "heapMarked": pacerMarked,
		pacer + "heapInUse": pacerInUse, pacer + "heapReleased": pacerReleased, pacer + "heapFree": pacerFree,
		pacer + "totalAlloc": pacerAllocated, pacer + "totalFree": pacerFreed, pacer + "mappedReady": pacerMapped,

		statistics + "heapStats": 0, "runtime.consistentHeapStats gen": sets,
		"runtime.heapStatsDelta": p.layout.setWords, "runtime.heapStatsDelta inStacks": statisticsStacks,
		statistics + "buckhash_sys": sets + statisticsBuckets, statistics + "numgc": sets + statisticsCollections,
		statistics + "pause_end": sets + statisticsEnds, statistics + "gc_cpu_fraction": sets + statisticsShare,
		statistics + "numforcedgc": sets + statisticsCollections, pacer + "gcPercent": pacerPercent,

		"runtime.bucket allnext": bucketNext, "runtime.bucket typ": bucketKind, "runtime.bucket size": bucketSize,
		"runtime.bucket nstk": bucketDepth, "runtime.bucket": bucketWords, "runtime.memRecord active": 0,
		"runtime.memRecord": bucketCycles * p.layout.cycleWords, "runtime.memRecordCycle frees": 1,

		"runtime.finBlock alllink": finalizerBlockNext, "runtime.finBlock cnt": finalizerBlockCount,
		"runtime.finBlock fin": finalizerBlockEntries, "runtime.finalizer": finalizerWords,
		"runtime.finalizer fn": finalizerFunction, "runtime.finalizer arg": finalizerObject, "runtime.finalizer ot": finalizerType,

		"runtime.specialfinalizer fn": header, "runtime.specialfinalizer ot": header + 3, "runtime.specialprofile b": header,
		"runtime.specialCleanup id": header + p.layout.cleanupWords, "runtime.hchan": p.layout.channelBytes / wordSize,
		"runtime.specialWeakHandle handle": header,

		"internal/abi.Type": typeWords, "internal/abi.Type PtrBytes": typePointerBytes, "internal/abi.Type GCData": typeMask,
		"internal/abi.ArrayType Elem": typeWords + arrayElement, "internal/abi.StructType Fields": typeWords + structFields,
		"internal/abi.StructField Typ": fieldType, "internal/abi.StructField Offset": fieldOffset,
	}
	for path, want := range words {
		if structs["runtime.finBlock"] == nil { // before Go 1.25
			path = strings.Replace(path, "finBlock", "finblock", 1)
		}
		if got := wordOf(path); got != want {
			t.Errorf("%s is word %d, and is read as %d", path, got, want)
		}
	}

	symbols, err := f.Symbols()
	must(t, err)
	v := &p.variables
	found := map[string]uint64{
		"allgs": v.goroutines, "mheap_": v.spans - wordSize*wordOf("runtime.mheap allspans"), "gcController": v.pacer,
		"memstats": v.statistics, "allfin": v.finalizers,
		"mbuckets": v.buckets, "MemProfileRate": v.rate, "itabTable": v.itabs,
	}
	if p.layout.hasCleanupQueue {
		found["gcCleanups"] = v.cleanups - wordSize*wordOf("runtime.cleanupQueue all")
	}
	for _, s := range symbols {
		name := strings.TrimPrefix(s.Name, "runtime.")
		if found[name] == s.Value+p.bias {
			delete(found, name)
		}
	}
	if len(found) > 0 {
		t.Errorf("these variables are taken to be where they are not: %x", found)
	}
}
