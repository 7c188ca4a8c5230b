//go:build ignore

package runtime

import (
	"internal/abi"
	"unsafe"
)

// allocprofSpareFrames are read beyond the depth, to make up for the wrappers
// and the profiler's frames that a reader removes.
const allocprofSpareFrames = 4

// allocprofRuntimeFrames is room for the runtime's frames at the leaf, which do
// not count toward the depth.
const allocprofRuntimeFrames = 16

// allocprofStack describes the stack being sampled.
type allocprofStack struct {
	hash   uint64
	frames int
	flags  uint16
}

// allocprofFrame is what a frame pointer points to.
type allocprofFrame struct{ caller, pc uintptr }

func allocprofFrameAt(fp uintptr) *allocprofFrame { return (*allocprofFrame)(unsafe.Pointer(fp)) }

const allocprofMultiplier = 0x9e3779b97f4a7c15

func allocprofMix(hash, word uint64) uint64 {
	hash = (hash + word) * allocprofMultiplier
	return hash<<29 | hash>>35
}

// allocprofRuntimeEnd parts the runtime's Go code from users', which the linker
// puts after it. Were it otherwise, stacks would only be cut at another depth.
func allocprofRuntimeEnd() uintptr { return abi.FuncPCABI0(goexit) }

// unwind hashes the stack above frame, which belongs to allocprofSample. Most of
// the cost of a sample is here, so it stores nothing: see addresses.
func (cache *allocprofCache) unwind(depth int, frame unsafe.Pointer) allocprofStack {
	gp := getg()
	// C code keeps no frame pointers, and a system stack's lead off it.
	if gp != gp.m.curg || gp.m.hasCgoOnStack() || tracefpunwindoff() {
		return cache.unwindByTables(depth)
	}
	fp := uintptr(frame)
	lowest := fp
	extent := gp.stack.hi - unsafe.Sizeof(allocprofFrame{}) - lowest
	var hash uint64
	frames := 0
	for ; frames < allocprofRuntimeFrames && fp-lowest <= extent && allocprofFrameAt(fp).pc <= allocprofRuntimeEnd(); frames++ {
		hash = allocprofMix(hash, uint64(allocprofFrameAt(fp).pc))
		fp = allocprofFrameAt(fp).caller
	}
	left := depth + allocprofSpareFrames
	frames += left
	for ; left > 0 && fp-lowest <= extent; left-- {
		hash = allocprofMix(hash, uint64(allocprofFrameAt(fp).pc))
		fp = allocprofFrameAt(fp).caller
	}
	switch {
	case fp == 0:
		return allocprofStack{hash, frames - left, 0}
	case left == 0:
		return allocprofStack{hash, frames, allocprofSiteCut}
	}
	// Assembly or generated code used the register for something else.
	return cache.unwindByTables(depth)
}

// unwindByTables works anywhere, and is some twenty times slower.
func (cache *allocprofCache) unwindByTables(depth int) allocprofStack {
	const ownFrames = 5 // this one, unwind or newSite, site, record and allocprofSample
	frames := cache.frames[:depth+allocprofSpareFrames+allocprofRuntimeFrames]
	stack := allocprofStack{frames: callers(ownFrames, frames), flags: allocprofSiteExpanded}
	stack.frames += allocprofCreatorFrames(frames[:stack.frames], frames[stack.frames:])
	if stack.frames == len(frames) {
		stack.flags |= allocprofSiteCut
	}
	stack.hash = allocprofHashStack(frames[:stack.frames])
	return stack
}

func allocprofHashStack(pcs []uintptr) (hash uint64) {
	for _, pc := range pcs {
		hash = allocprofMix(hash, uint64(pc))
	}
	return hash
}

// allocprofRuntimePrefix counts the runtime's frames at the leaf.
func allocprofRuntimePrefix(pcs []uintptr) (frames int) {
	for frames < len(pcs) && pcs[frames] <= allocprofRuntimeEnd() {
		frames++
	}
	return frames
}

// The entries of two functions. For the allocator to name those would make an
// initialization cycle, so attach sets these.
var allocprofSigpanic, allocprofGopanic uintptr

// allocprofInPanic reports whether frame pointers may have misread the stack. A
// fault leaves an address that is no return address, in a function that may have
// no frame, and a wrapper that panics is not hidden as others are. Such a stack
// never gets a site under its own hash, so the fast path need not check for it.
func allocprofInPanic(pcs []uintptr) bool {
	const largerThanEither = 16 << 10
	faulted, panicked := allocprofSigpanic, allocprofGopanic
	for _, pc := range pcs {
		if pc-faulted < largerThanEither || pc-panicked < largerThanEither {
			if f := findfunc(pc - 1); f.valid() && (f.entry() == faulted || f.entry() == panicked) {
				return true
			}
		}
	}
	return false
}

// addresses returns the stack that unwind has just hashed.
func (cache *allocprofCache) addresses(stack allocprofStack, frame unsafe.Pointer) []uintptr {
	pcs := cache.frames[:stack.frames]
	if stack.flags&allocprofSiteExpanded == 0 {
		fp := uintptr(frame)
		for i := range pcs {
			pcs[i], fp = allocprofFrameAt(fp).pc, allocprofFrameAt(fp).caller
		}
	}
	return pcs
}

// allocprofInCollector reports whether the garbage collector is allocating for
// itself.
func allocprofInCollector(frames []uintptr) bool {
	for _, pc := range frames[:allocprofRuntimePrefix(frames)] {
		if f := findfunc(pc - 1); f.valid() {
			switch f.entry() {
			case abi.FuncPCABIInternal(GC), abi.FuncPCABIInternal(gcStart),
				abi.FuncPCABIInternal(gcAssistAlloc), abi.FuncPCABIInternal(gcBgMarkWorker):
				return true
			}
		}
	}
	return false
}

func allocprofExpand(calls []uintptr, pc uintptr) []uintptr {
	const skip = 0
	var inlined [allocprofFrameLimit]uintptr
	return append(calls, inlined[:fpunwindExpand(inlined[:], []uintptr{skip, pc})]...)
}
