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

// allocprofTagHash is 0 outside every scope.
func allocprofTagHash() uint64 {
	context := &getg().allocprof
	if context.tagHash == 0 && context.Tag != "" {
		context.hashTag()
	}
	return context.tagHash
}

func (context *allocprofGoroutine) hashTag() {
	context.tagHash = allocprofHashText(unsafe.Slice(&context.Tag, 1))
}

// current returns the hash of the running goroutine's labels, or 0.
func (cache *allocprofLabelCache) current() uint64 {
	if getg().labels == nil {
		return 0
	}
	return cache.refresh()
}

func (cache *allocprofLabelCache) refresh() uint64 {
	if set := uintptr(getg().labels); cache.set != set || cache.sweepgen != mheap_.sweepgen {
		*cache = allocprofLabelCache{set, mheap_.sweepgen, allocprofHashText(allocprofLabels())}
	}
	return cache.hash
}

// allocprofHashText is 0 for no text.
func allocprofHashText(text []string) uint64 {
	hash := allocprofMix(0, uint64(len(text)))
	for _, s := range text {
		hash = allocprofMix(hash, uint64(len(s)))
		for i := range min(len(s), allocprofTextBytes) {
			hash = allocprofMix(hash, uint64(s[i]))
		}
	}
	return hash
}

// intern returns the table's copy of text, which is one of count of its kind.
// If it is folded, its hash becomes that of all folded texts.
func (t *allocprofTable) intern(hash *uint64, text []string, count *atomic.Uint32) allocprofText {
	if *hash == 0 {
		return allocprofNoText
	}
	// The count comes first: once it is full, a miss is final.
	full := count.Load() == allocprofTextLimit
	known, found := t.find(*hash)
	if !found && !full {
		lock(&t.lock)
		if known, found = t.find(*hash); !found && count.Load() < allocprofTextLimit && t.reserveSlot() {
			known, found = uint32(t.addText(text)), true
			t.insert(*hash, known)
			count.Add(1)
		}
		unlock(&t.lock)
	}
	if !found || allocprofText(known) == allocprofFoldedText {
		*hash = allocprofMix(0, uint64(allocprofFoldedText))
		return allocprofFoldedText
	}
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
