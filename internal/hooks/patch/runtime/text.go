//go:build ignore

package runtime

import "internal/runtime/atomic"

// The seeds keep equal strings of different kinds apart in the index.
const (
	allocprofTagSeed = iota + 1
	allocprofKeySeed
	allocprofSetSeed
)

func allocprofHashText(seed uint64, s string) uint64 {
	hash := allocprofMix(allocprofMix(0, seed), uint64(len(s)))
	for i := range min(len(s), allocprofTextBytes) {
		hash = allocprofMix(hash, uint64(s[i]))
	}
	return hash
}

// intern returns the table's copy of text, which is one of count of its kind.
func (t *allocprofTable) intern(hash uint64, text []string, count *atomic.Uint32, limit uint32, room allocprofRoom) allocprofText {
	// The count comes first: once it is full, a miss is final.
	full := count.Load() == limit
	known, found := t.find(hash)
	if !found && !full {
		lock(&t.lock)
		if known, found = t.find(hash); !found && count.Load() < limit && t.reserveSlot() {
			known, found = uint32(t.addText(text, room)), true
			t.insert(hash, known)
			count.Add(1)
		}
		unlock(&t.lock)
	}
	if !found {
		return allocprofFoldedText
	}
	return allocprofText(known)
}

// addText appends to the blob. It needs t.lock once the table is open.
func (t *allocprofTable) addText(text []string, room allocprofRoom) allocprofText {
	bytes := 4
	for _, s := range text {
		if bytes += 4 + min(len(s), allocprofTextBytes); bytes > allocprofTextBytes {
			return allocprofFoldedText
		}
	}
	bytes = int(alignUp(uintptr(bytes), 8))
	if !t.blobFits(bytes, room) {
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
