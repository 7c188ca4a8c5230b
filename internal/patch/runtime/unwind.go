//go:build ignore

package runtime

import (
	"internal/abi"
	"internal/goarch"
	"unsafe"
)

// allocprofSpareFrames are read beyond the depth, to make up for the wrappers
// and the profiler's frames that a reader removes.
const allocprofSpareFrames = 4

// allocprofRuntimeFrames is room for the runtime's frames at the leaf, where
// they cannot be told from others as they are read.
const allocprofRuntimeFrames = 16

// allocprofStack is the stack in an allocprofCache's frames.
type allocprofStack struct {
	hash   uint64
	frames int
	flags  uint16
}

func allocprofMix(hash, word uint64) uint64 {
	hash = (hash + word) * 0x9e3779b97f4a7c15
	return hash<<29 | hash>>35
}

// allocprofRuntimeEnd parts the runtime's Go code from users', which the linker
// puts after it. Were it otherwise, stacks would only be cut at another depth.
func allocprofRuntimeEnd() uintptr { return abi.FuncPCABI0(goexit) }

// unwind reads the stack above frame, which belongs to allocprofSample.
func (cache *allocprofCache) unwind(depth int, frame unsafe.Pointer) allocprofStack {
	gp := getg()
	// C code keeps no frame pointers, and a system stack's lead off it.
	if gp != gp.m.curg || gp.m.hasCgoOnStack() || tracefpunwindoff() {
		return cache.unwindByTables(depth)
	}
	runtimeEnd := allocprofRuntimeEnd()
	wanted := depth + allocprofSpareFrames
	highest := gp.stack.hi - 2*goarch.PtrSize
	var hash uint64
	fp := uintptr(frame)
	for n := range cache.frames {
		pc := *(*uintptr)(unsafe.Pointer(fp + goarch.PtrSize))
		caller := *(*uintptr)(unsafe.Pointer(fp))
		cache.frames[n] = pc
		hash = allocprofMix(hash, uint64(pc))
		if caller <= fp || caller > highest {
			if caller != 0 {
				// Assembly or generated code used the register for something else.
				return cache.unwindByTables(depth)
			}
			return allocprofStack{hash, n + 1, 0}
		}
		if wanted -= bool2int(pc > runtimeEnd); wanted == 0 {
			return allocprofStack{hash, n + 1, allocprofSiteCut}
		}
		fp = caller
	}
	return allocprofStack{hash, len(cache.frames), allocprofSiteCut}
}

// unwindByTables works anywhere, and is some twenty times slower.
func (cache *allocprofCache) unwindByTables(depth int) allocprofStack {
	const ownFrames = 5 // this one, unwind, site, record and allocprofSample
	frames := cache.frames[:depth+allocprofSpareFrames+allocprofRuntimeFrames]
	stack := allocprofStack{frames: callers(ownFrames, frames), flags: allocprofSiteExpanded}
	if stack.frames == len(frames) {
		stack.flags |= allocprofSiteCut
	}
	for _, pc := range frames[:stack.frames] {
		stack.hash = allocprofMix(stack.hash, uint64(pc))
	}
	return stack
}

// allocprofInCollector reports whether the garbage collector is allocating for
// itself.
func allocprofInCollector(frames []uintptr) bool {
	for _, pc := range frames {
		if pc > allocprofRuntimeEnd() {
			break
		}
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
