//go:build ignore

package runtime

import (
	"internal/goarch"
	"internal/runtime/atomic"
	"unsafe"
)

// The roots are those of markroot. Timers, sudogs, pinners, pools and cgo handles
// need nothing here: they are ordinary objects under the runtime's globals.

//go:nowritebarrierrec
func (w *allocprofWalker) writeGlobals() {
	for _, module := range activeModules() {
		w.writeSegment(module.data, module.edata, module.gcdatamask.bytedata)
		w.writeSegment(module.bss, module.ebss, module.gcbssmask.bytedata)
	}
}

func (w *allocprofWalker) writeSegment(start, end uintptr, mask *uint8) {
	w.encoder.Globals(uint64(start), uint64(end-start))
	w.beginSlots(start, end, false)
	words := (end - start) / goarch.PtrSize
	for done := uintptr(0); done < words && w.nextStep(); done += allocprofStepPointers {
		w.addPointers(start+done*goarch.PtrSize, min(words-done, allocprofStepPointers), addb(mask, done/8))
		w.endStep()
	}
	if w.nextStep() {
		w.endSlots()
		w.endStep()
	}
}

// writeRoot takes the address of the pointer that is the root.
func (w *allocprofWalker) writeRoot(kind uint64, pointer unsafe.Pointer, object uintptr) {
	if target := allocprofWordAt(uintptr(pointer)); target != 0 {
		w.encoder.Root(allocprofGraphRoot{Kind: kind, Target: w.refer(target), Object: w.refer(object)})
	}
}

func (w *allocprofWalker) writeCleanup(kind uint64, cleanup *cleanupFn, object uintptr) {
	w.writeRoot(kind, unsafe.Pointer(&cleanup.call), object)
	w.writeRoot(kind, unsafe.Pointer(&cleanup.fn), object)
	w.writeRoot(kind, unsafe.Pointer(&cleanup.arg), object)
}

// writeQueuedRoots writes the finalizers and cleanups that are waiting to run.
// Their blocks are never freed.
//
//go:nowritebarrierrec
func (w *allocprofWalker) writeQueuedRoots() {
	for block := allfin; block != nil && w.nextStep(); block = block.alllink {
		for i := range atomic.Load(&block.cnt) {
			w.writeRoot(allocprofGraphRootQueued, unsafe.Pointer(&block.fin[i].fn), 0)
			w.writeRoot(allocprofGraphRootQueued, unsafe.Pointer(&block.fin[i].arg), 0)
		}
		w.endStep()
	}
	for block := (*cleanupBlock)(gcCleanups.all.Load()); block != nil && w.nextStep(); block = block.alllink {
		for i := range atomic.Load(&block.n) {
			w.writeCleanup(allocprofGraphRootQueued, &block.cleanups[i], 0)
		}
		w.endStep()
	}
}

func (w *allocprofWalker) writeSpecials(span *mspan) {
	if span.specials == nil {
		return
	}
	lock(&span.speciallock)
	for s := span.specials; s != nil; s = s.next {
		object := span.base() + s.offset
		switch s.kind {
		case _KindSpecialFinalizer:
			f := (*specialfinalizer)(unsafe.Pointer(s))
			w.encoder.Root(allocprofGraphRoot{
				Kind: allocprofGraphRootFinalizer, Target: w.refer(uintptr(unsafe.Pointer(f.fn))),
				Object: w.refer(object), Type: allocprofStaticType((*_type)(unsafe.Pointer(f.ot))),
			})
		case _KindSpecialCleanup:
			w.writeCleanup(allocprofGraphRootCleanup, &(*specialCleanup)(unsafe.Pointer(s)).cleanup, object)
		case _KindSpecialWeakHandle:
			w.writeRoot(allocprofGraphRootWeakHandle, unsafe.Pointer(&(*specialWeakHandle)(unsafe.Pointer(s)).handle), object)
		}
	}
	unlock(&span.speciallock)
}
