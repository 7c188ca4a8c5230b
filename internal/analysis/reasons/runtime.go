package reasons

import (
	"slices"
	"sort"
)

// These are facts of Go's allocator and containers on 64-bit machines. The tests
// compare them with the toolchain in use.
const (
	tinyBlock     = 16       // objects below it that have no pointers share a block
	largestSmall  = 32 << 10 // larger objects take whole pages
	pageSize      = 8 << 10
	largestObject = 1 << 48
	// A small object above largestBare that has pointers starts with a header.
	largestBare, headerSize = 512, 8

	steadyGrowthFrom = 256 // the capacity from which append no longer doubles

	slotsInGroup, usedInGroup = 8, 7 // a map grows when seven eighths are used
	groupsInTable             = 128  // a table of so many splits rather than grow
	tableSize                 = 32   // the struct beside each array of groups but the first
)

// roundUp returns the size class of n bytes, by asking the allocator.
func roundUp(n int64) int64 {
	if n > largestSmall {
		return (n + pageSize - 1) / pageSize * pageSize
	}
	return int64(cap(slices.Grow([]byte(nil), int(n))))
}

// classBelow returns the largest size class under size, or 0.
func classBelow(size int64) int64 {
	if size > largestSmall {
		return size - pageSize
	}
	return int64(sort.Search(int(size), func(n int) bool { return roundUp(int64(n)+1) >= size }))
}

// spent returns what the heap gives for an object of so many bytes.
func spent(asked int64, pointers bool) int64 {
	if pointers && asked > largestBare && asked <= largestSmall-headerSize {
		asked += headerSize
	}
	return roundUp(asked)
}

// usable returns how much of an object's size is the program's.
func usable(size int64, pointers bool) int64 {
	if pointers && size > largestBare && size <= largestSmall {
		return size - headerSize
	}
	return size
}

// nextCapacity returns what append asks for when a full slice needs a little more.
func nextCapacity(capacity int64) int64 {
	if capacity < steadyGrowthFrom {
		return max(2*capacity, 1)
	}
	return capacity + (capacity+3*steadyGrowthFrom)/4
}
