//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/pprof/label"
	"unsafe"
)

// allocprofGoroutine is our part of a g.
type allocprofGoroutine struct {
	allocprofContext
	tagHash uint64 // 0 until a sample needs it
}

// allocprofLabelCache remembers the hash of the last set of labels. Sets never
// change, and an address is not reused before the next collection.
type allocprofLabelCache struct {
	set      uintptr
	sweepgen uint32
	hash     uint64
}

func allocprofGetContext() allocprofContext { return getg().allocprof.allocprofContext }

func allocprofSetContext(context allocprofContext) {
	getg().allocprof = allocprofGoroutine{allocprofContext: context}
}

func allocprofLabels() []string {
	set := (*label.Set)(getg().labels)
	if set == nil || len(set.List) == 0 {
		return nil
	}
	// This fails to compile unless a label is just its key and value.
	first := (*struct{ Key, Value string })(&set.List[0])
	return unsafe.Slice(&first.Key, 2*len(set.List))
}

func (t *allocprofTable) tagOf(gp *g) allocprofText {
	tag := unsafe.Slice(&gp.allocprof.Tag, 1)
	if gp.allocprof.tagHash == 0 {
		gp.allocprof.tagHash = allocprofHashText(tag)
	}
	return t.intern(gp.allocprof.tagHash, tag, &t.tags)
}

func (t *allocprofTable) labelsOf(gp *g, cache *allocprofLabelCache) allocprofText {
	text := allocprofLabels()
	if len(text) == 0 {
		return allocprofNoText
	}
	if cache.set != uintptr(gp.labels) || cache.sweepgen != mheap_.sweepgen {
		*cache = allocprofLabelCache{uintptr(gp.labels), mheap_.sweepgen, allocprofHashText(text)}
	}
	return t.intern(cache.hash, text, &t.labelSets)
}

func allocprofHashText(text []string) uint64 {
	hash := uint64(len(text))
	for _, s := range text {
		hash = allocprofMix(hash, uint64(len(s)))
		for i := range min(len(s), allocprofTextBytes) {
			hash = allocprofMix(hash, uint64(s[i]))
		}
	}
	return hash
}

// intern returns the table's copy of text, which is one of count of its kind.
func (t *allocprofTable) intern(hash uint64, text []string, count *atomic.Uint32) allocprofText {
	// The count comes first: once it is full, a miss is final.
	full := count.Load() == allocprofTextLimit
	if known, found := t.find(hash); found {
		return allocprofText(known)
	}
	if full {
		return allocprofFoldedText
	}
	lock(&t.lock)
	known, found := t.find(hash)
	if !found {
		known = uint32(allocprofFoldedText)
		if count.Load() < allocprofTextLimit && t.reserveSlot() {
			known = uint32(t.addText(text))
			t.insert(hash, known)
			count.Add(1)
		}
	}
	unlock(&t.lock)
	return allocprofText(known)
}

// addText appends to the blob. It needs t.lock once the table is open.
func (t *allocprofTable) addText(text []string) allocprofText {
	bytes := 4
	for _, s := range text {
		if bytes += 4 + min(len(s), allocprofTextBytes); bytes > allocprofTextBytes {
			return allocprofFoldedText
		}
	}
	bytes = int(alignUp(uintptr(bytes), 8))
	if !t.blobFits(bytes) {
		return allocprofFoldedText
	}
	start := t.header.Blob
	rest := allocprofPutLength(t.blob[start:], len(text))
	for _, s := range text {
		rest = allocprofPutLength(rest, len(s))
		rest = rest[copy(rest, s):]
	}
	atomic.Store(&t.header.Blob, start+uint32(bytes))
	return allocprofText(start)
}

func allocprofPutLength(to []byte, n int) []byte {
	to[0], to[1], to[2], to[3] = byte(n), byte(n>>8), byte(n>>16), byte(n>>24)
	return to[4:]
}
