//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// allocprofIndex maps hashes to sites and texts by open addressing. Lookups
// take no lock. A full index is replaced by a larger one and left in place for
// any thread still reading it, whose miss is checked again under the lock.
type allocprofIndex struct {
	mask, used uint32
	_          [56]byte
	// mask+1 slots follow.
}

type allocprofSlot struct {
	hash  uint64 // odd, or 0 if the slot is empty
	value uint32
	_     uint32
}

const allocprofFirstSlots = 1024

func (index *allocprofIndex) slot(i uint32) *allocprofSlot {
	return (*allocprofSlot)(add(unsafe.Pointer(index), unsafe.Sizeof(*index)+uintptr(i&index.mask)*unsafe.Sizeof(allocprofSlot{})))
}

// allocprofHome picks the bits that the last multiplication mixed best.
func allocprofHome(hash uint64) uint32 { return uint32(hash >> 7) }

func (t *allocprofTable) currentIndex() *allocprofIndex {
	return (*allocprofIndex)(unsafe.Pointer(t.index.Load()))
}

func (t *allocprofTable) find(hash uint64) (value uint32, found bool) {
	index := t.currentIndex()
	for i := allocprofHome(hash); ; i++ {
		slot := index.slot(i)
		switch atomic.Load64(&slot.hash) {
		case hash | 1:
			return slot.value, true
		case 0:
			return 0, false
		}
	}
}

// insert needs t.lock, and a reserveSlot under it.
func (t *allocprofTable) insert(hash uint64, value uint32) {
	t.currentIndex().insert(hash, value)
}

func (index *allocprofIndex) insert(hash uint64, value uint32) {
	i := allocprofHome(hash)
	for index.slot(i).hash != 0 {
		i++
	}
	index.slot(i).value = value
	atomic.Store64(&index.slot(i).hash, hash|1)
	index.used++
}

// reserveSlot keeps the index under half full. It needs t.lock.
func (t *allocprofTable) reserveSlot() bool {
	old := t.currentIndex()
	slots := uint32(allocprofFirstSlots)
	if old != nil {
		if old.used < old.mask/2 {
			return true
		}
		slots = 2 * (old.mask + 1)
	}
	address := t.take(unsafe.Sizeof(*old) + uintptr(slots)*unsafe.Sizeof(allocprofSlot{}))
	if address == 0 {
		return false
	}
	index := (*allocprofIndex)(unsafe.Pointer(address))
	index.mask = slots - 1
	for i := uint32(0); old != nil && i <= old.mask; i++ {
		if slot := old.slot(i); slot.hash != 0 {
			index.insert(slot.hash, slot.value)
		}
	}
	t.index.Store(address)
	return true
}
