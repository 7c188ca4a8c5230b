//go:build ignore

package runtime

import (
	"internal/runtime/sys"
	"unsafe"
)

// Following frame pointers to the root costs more than the allocation itself, as
// each load waits for the one before. But one allocation's stack is mostly that of
// the last. So each P remembers its last walk, and checks it against the stack:
//
//	            root                                   leaf
//	last walk   goexit   main   parse   list   ident
//	the stack   goexit   main   parse   call   args   ident
//	            ─────────────────────>  <──────────────────
//	            1. compare, at the      2. follow frame pointers, until they
//	            remembered places       lead to a frame that compared equal
//
// The loads of step 1 do not depend on each other. It may match what is only left
// over in dead frames, but step 2 arrives at a true frame, and that proves the rest:
// a return address names a function, whose frame has a fixed size, which puts the
// next return address where it was. Places count from the top of the stack, so a
// walk outlasts a move of the stack, and serves other goroutines too.
//
// On arm64 a return address lies below the callee's frame, and so fixes the place
// of the next but one. There the first link must be checked as well.

// allocprofFrame is what a frame pointer points to.
type allocprofFrame struct{ caller, pc uintptr }

// allocprofWalkedFrame is a frame of the last walk.
type allocprofWalkedFrame struct {
	_     sys.NotInHeap
	place uintptr // its frame pointer, less the top of the stack
	pc    uintptr
	hash  uint64 // of the frames from the start of the array to this one
}

const allocprofWalkedBytes = unsafe.Sizeof(allocprofWalkedFrame{})

func (f *allocprofWalkedFrame) plus(frames int) *allocprofWalkedFrame {
	return (*allocprofWalkedFrame)(unsafe.Add(unsafe.Pointer(f), frames*int(allocprofWalkedBytes)))
}

// bytesAfter spares the division that a count of frames takes.
func (f *allocprofWalkedFrame) bytesAfter(other *allocprofWalkedFrame) uintptr {
	return uintptr(unsafe.Pointer(f)) - uintptr(unsafe.Pointer(other))
}

// allocprofLastWalk has its frames from root to leaf. frames[0] stays zero, and the
// frame after the leaf never compares equal.
type allocprofLastWalk struct {
	root, leaf *allocprofWalkedFrame
	whole      bool                         // root is the goroutine's, and so frames[1]
	fresh      [allocprofFrameLimit]uintptr // the frame pointers of step 2
	frames     [allocprofFrameLimit + 64]allocprofWalkedFrame
}

// allocprofWalkFrames is how many frames of a deep stack a walk keeps: enough for
// every table, and a few more, so that not every return calls for a restart.
var allocprofWalkFrames int

func allocprofSetWalkDepth(depth int) { allocprofWalkFrames = depth + allocprofSpareFrames + 6 }

// clear leaves a walk that matches no stack.
func (w *allocprofLastWalk) clear() {
	w.root, w.leaf = &w.frames[1], &w.frames[1]
	w.root.place = 1 // as far from the top as can be
}

// update makes the walk end at the frame fp, by the two steps above. If the steps
// do not meet, or the frames do not fit, it changes nothing and reports false.
//
// The stack must not move meanwhile.
//
//go:nosplit
func (w *allocprofLastWalk) update(fp, bottom, top uintptr) bool {
	if -w.leaf.place > top-bottom {
		return false
	}
	f, pcs := w.root, unsafe.Pointer(top+unsafe.Offsetof(allocprofFrame{}.pc))
	// Far from the leaf little changes, so the hash of eight frames is compared. That takes
	// two thirds of the instructions, and a site is known by the same hash anyway.
	for m, far := allocprofPowers[1], uintptr(unsafe.Pointer(w.leaf))-14*allocprofWalkedBytes; uintptr(unsafe.Pointer(f)) < far; {
		run := (*[9]allocprofWalkedFrame)(unsafe.Pointer(f))
		hash := f.plus(-1).hash*m + *(*uint64)(unsafe.Add(pcs, run[0].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[1].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[2].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[3].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[4].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[5].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[6].place))
		hash = hash*m + *(*uint64)(unsafe.Add(pcs, run[7].place))
		if hash != run[7].hash {
			break
		}
		f = &run[8]
	}
	for *(*uintptr)(unsafe.Add(pcs, f.place)) == f.pc {
		// Even inlined, a call of plus would leave an instruction in the loop.
		f = (*allocprofWalkedFrame)(unsafe.Add(unsafe.Pointer(f), allocprofWalkedBytes))
	}

	n := uint(0)
	for {
		if f == w.root {
			return false
		}
		f = f.plus(-1)
		known := top + f.place
		for ; fp < known; n++ {
			if fp < bottom || n >= uint(len(w.fresh)) {
				return false
			}
			w.fresh[n], fp = fp, (*allocprofFrame)(unsafe.Pointer(fp)).caller
		}
		if fp == known && (GOARCH != "arm64" || f == w.root || (*allocprofFrame)(unsafe.Pointer(fp)).caller == top+f.plus(-1).place) {
			break
		}
	}
	leaf := f.plus(int(n))
	if leaf.bytesAfter(&w.frames[0]) >= unsafe.Sizeof(w.frames)-allocprofWalkedBytes {
		return false
	}

	hash := f.hash
	for n--; n < uint(len(w.fresh)); n-- {
		fp, f = w.fresh[n], f.plus(1)
		pc := (*allocprofFrame)(unsafe.Pointer(fp)).pc
		hash = hash*allocprofMultiplier + uint64(pc)
		f.place, f.pc, f.hash = fp-top, pc, hash
	}
	w.leaf, f = leaf, leaf.plus(1)
	f.place, f.pc = leaf.place, ^leaf.pc
	return true
}

// restart is update with no help from the last walk. It fails if assembly or
// generated code has used the register for something else.
//
//go:nosplit
func (w *allocprofLastWalk) restart(fp, bottom, top uintptr) bool {
	root, next := uintptr(0), fp
	for left := min(allocprofWalkFrames+allocprofRuntimeFrames, len(w.fresh)); left > 0 && next != 0; left-- {
		if next <= root || next < bottom || next > top-unsafe.Sizeof(allocprofFrame{}) {
			return false
		}
		root, next = next, (*allocprofFrame)(unsafe.Pointer(next)).caller
	}
	pc := (*allocprofFrame)(unsafe.Pointer(root)).pc
	w.root, w.leaf, w.whole = &w.frames[1], &w.frames[1], next == 0
	w.frames[1] = allocprofWalkedFrame{place: root - top, pc: pc, hash: uint64(pc)}
	w.frames[2] = allocprofWalkedFrame{place: root - top, pc: ^pc}
	return w.update(fp, bottom, top)
}

// fits reports whether the walk is the whole stack, and within the depth.
func (w *allocprofLastWalk) fits(depth int) bool {
	return w.whole && w.leaf.bytesAfter(w.root) < uintptr(depth+allocprofSpareFrames)*allocprofWalkedBytes
}

// stack describes as much of the walk as the depth calls for. It has no frames if
// the walk is too short for that.
func (w *allocprofLastWalk) stack(depth int) (stack allocprofStack) {
	known, wanted := int(w.leaf.bytesAfter(w.root)/allocprofWalkedBytes)+1, depth+allocprofSpareFrames
	most := wanted + min(known, allocprofRuntimeFrames-allocprofLeafFrames)
	for f := w.leaf; wanted < most && f.pc <= allocprofRuntimeEnd(); f = f.plus(-1) {
		wanted++
	}
	switch {
	case w.whole && known <= wanted:
		return allocprofStack{w.leaf.hash, known, 0}
	case known < wanted:
		return allocprofStack{}
	}
	if kept := max(wanted, allocprofWalkFrames); known > kept {
		w.root, w.whole = w.leaf.plus(1-kept), false
	}
	return allocprofStack{w.leaf.hash - w.leaf.plus(-wanted).hash*allocprofPowers[wanted], wanted, allocprofSiteCut}
}

// allocprofPowers are those of allocprofMultiplier, once a table has opened.
var allocprofPowers [allocprofFrameLimit]uint64

func allocprofSetPowers() {
	power := uint64(1)
	for i := range allocprofPowers {
		allocprofPowers[i] = power
		power *= allocprofMultiplier
	}
}
