package table

import (
	"testing"
	"unsafe"
)

// Recordings outlive releases, so neither the layout nor the checksum may change.
func TestAMomentsLayoutAndChecksumAreFixed(t *testing.T) {
	var m Moment
	words := unsafe.Slice((*uint32)(unsafe.Pointer(&m)), unsafe.Sizeof(m)/4)
	for i := range words {
		words[i] = uint32(i)
	}
	if size, hash := unsafe.Sizeof(m), m.Hash(); size != 8320 || m.Collection != 6 || m.Sites != 7 || m.Live[0].Site != 32 || hash != 0xb621bf76327a52d7 {
		t.Errorf("a moment has %d bytes, and this one the hash %#x", size, hash)
	}
}
