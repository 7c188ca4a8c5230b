//go:build ignore

package runtime

import (
	"internal/abi"
	"internal/goarch"
	"internal/runtime/atomic"
	"unsafe"
)

// The graph*.go files write the heap graph while the program runs.
//
// The collector is held off meanwhile (graphhold.go), so nothing is freed and no
// address changes its meaning. The walk writes each root, and then the heap in
// order of address, garbage too. It leaves reachability to the reader, and so
// needs no marks, but for the objects that are made under it (graphyoung.go).
//
// It goes in short steps. A step holds allocprofHold.lock, which keeps a
// collection from starting under it, and only fills a buffer. The file is
// written between steps, so a slow disk keeps nobody waiting.

// allocprofWalkLink is to package graphwriter what allocprofLink is to the engine.
//
//go:linkname allocprofWalkLink allocprof.walk
var allocprofWalkLink = &allocprofWalkHooks{
	Version: allocprofWalkVersion,
	Write:   allocprofWriteGraph,
	Memory:  allocprofSystemMemory,
}

// allocprofWalker is the state of a walk. Much of that runs with no P, where a
// pointer must not be stored, so it keeps addresses as numbers.
type allocprofWalker struct {
	encoder allocprofGraphEncoder
	outcome allocprofWalkOutcome

	file     uintptr
	fileRoom uint64 // how much more it may grow
	// backlog holds what was encoded and is not yet in the file.
	backlog allocprofScratch
	pending uintptr

	table   *allocprofTable  // guarded by allocprofHold.lock
	sampled allocprofScratch // a bit for each of its sites that has a sample

	slots   allocprofSlots
	itabs   allocprofItabs
	young   allocprofYoung
	objects uint64 // written so far

	yielded int64 // when it last gave up its P
}

var (
	allocprofWalk     allocprofWalker
	allocprofWalkTurn uint32 = 1 // a semaphore
)

const (
	allocprofEncoderBytes = 16 << 10
	allocprofBacklogBytes = 128 << 10 // written at once
	// allocprofTimeSlice is how long the walk keeps a P from other goroutines.
	allocprofTimeSlice = 2e6
)

func allocprofWriteGraph(order allocprofWalkOrder) allocprofWalkOutcome {
	semacquire(&allocprofWalkTurn)
	w := &allocprofWalk
	w.file, w.outcome = order.File, allocprofWalkOutcome{}
	var buffer allocprofScratch
	if w.reserve(&buffer, allocprofEncoderBytes) && w.reserve(&w.backlog, 2*allocprofBacklogBytes) {
		w.encoder = allocprofGraphEncoder{Buffer: unsafe.Slice((*byte)(buffer.at(0)), buffer.bytes), Write: allocprofAddToBacklog}
		w.write(&order)
	}
	w.encoder.Buffer, w.pending, w.objects = nil, 0, 0
	for _, s := range [...]*allocprofScratch{&buffer, &w.backlog, &w.sampled, &w.itabs.set} {
		s.free()
	}
	outcome := w.outcome
	semrelease1(&allocprofWalkTurn, true, 0)
	return outcome
}

func (w *allocprofWalker) write(order *allocprofWalkOrder) {
	start := nanotime()
	w.encoder.Begin(&allocprofGraphProgram{
		WordSize: goarch.PtrSize, Anchor: uint64(abi.FuncPCABIInternal(schedinit)),
		TextStart: uint64(firstmoduledata.text), TextEnd: uint64(firstmoduledata.etext),
		Pid: allocprofPid(), Time: uint64(allocprofNow()),
		Path: order.Path, BuildID: order.BuildID, GoVersion: buildVersion,
	})
	var memory allocprofWalkMemory
	w.withoutProcessor(func() { memory = allocprofSystemMemory("") })
	if w.fileRoom = allocprofWalkUnlimited; allocprofIsInMemory(w.file) {
		w.fileRoom = memory.Room / 8 * 3 // the heap may take half
	}

	allocprofHold.begin(memory.Room)
	w.finishCollection()
	heapBefore := gcController.heapLive.Load()
	w.useTable(order.Table)
	w.listItabs()
	w.withoutProcessor(w.noteOldObjects)
	w.writeGoroutines()
	// In one stretch, since a busy program is slow to give a P back.
	w.withoutProcessor(func() {
		w.writeGlobals()
		w.writeQueuedRoots()
		w.eachSpan((*allocprofWalker).writeOldObjects)
		w.writeYoungObjects()
		if order.Table != 0 {
			w.eachSpan((*allocprofWalker).writeSamples)
			w.writeSites()
		}
		if w.beginStep() {
			w.encoder.End(&allocprofGraphSummary{
				LiveBytes: gcController.heapMarked, Allocated: gcController.heapLive.Load() - heapBefore,
				Duration: uint64(nanotime() - start),
			})
			w.endStep()
		}
		allocprofHold.end()
		w.drain()
		w.young.free()
	})
	w.useTable(0)
	allocprofHold.startOverdue()
}

// beginStep reports whether the walk may go on. If so, endStep must follow.
func (w *allocprofWalker) beginStep() bool {
	if w.outcome.Problem == 0 && !allocprofHold.enter() {
		w.fail(allocprofHold.reason)
	}
	return w.outcome.Problem == 0
}

func (w *allocprofWalker) endStep() { unlock(&allocprofHold.lock) }

// nextStep is for a long run of steps, with no P.
func (w *allocprofWalker) nextStep() bool {
	if w.pending >= allocprofBacklogBytes {
		w.drain()
	}
	return w.beginStep()
}

func (w *allocprofWalker) fail(problem allocprofWalkProblem) {
	if w.outcome.Problem == 0 {
		w.outcome.Problem = problem
	}
}

// withoutProcessor runs task as if it were a system call: on this thread, while
// the P serves other goroutines and the world may stop and start.
//
//go:nosplit
func (w *allocprofWalker) withoutProcessor(task func()) {
	entersyscallblock()
	systemstack(func() { task() })
	exitsyscall()
	w.yielded = nanotime()
}

// pace is for the parts of the walk that need a P.
func (w *allocprofWalker) pace() {
	if w.pending >= allocprofBacklogBytes {
		w.withoutProcessor(w.drain)
	} else if nanotime()-w.yielded > allocprofTimeSlice {
		Gosched()
		w.yielded = nanotime()
	}
}

// finishCollection waits until the last collection has marked and swept. Only
// then do the spans' bitmaps say which objects exist.
func (w *allocprofWalker) finishCollection() {
	gcWaitOnMark(work.cycles.Load())
	for allocprofHold.on.Load() && !isSweepDone() {
		if sweepone() == ^uintptr(0) {
			Gosched() // others are at the last spans
		}
		w.pace()
	}
}

// allocprofAddToBacklog is the encoder's Write. The backlog outgrows its first
// size only for a step as large as a very deep stack.
//
//go:nowritebarrierrec
func allocprofAddToBacklog(data []byte) bool {
	w := &allocprofWalk
	if !w.grow(&w.backlog, w.pending, uintptr(len(data))) {
		return false
	}
	memmove(w.backlog.at(w.pending), unsafe.Pointer(unsafe.SliceData(data)), uintptr(len(data)))
	w.pending += uintptr(len(data))
	return true
}

//go:nowritebarrierrec
func (w *allocprofWalker) drain() {
	if uint64(w.pending) > w.fileRoom {
		w.fail(allocprofWalkFileInMemory)
	}
	for done := uintptr(0); done < w.pending && w.outcome.Problem == 0; {
		if n := write1(w.file, w.backlog.at(done), int32(min(w.pending-done, 1<<30))); n > 0 {
			done += uintptr(n)
		} else if n != -_EINTR {
			w.outcome = allocprofWalkOutcome{allocprofWalkFileError, uint16(-n)}
		}
	}
	w.fileRoom -= uint64(w.pending)
	w.pending = 0
}

// allocprofScratch is zeroed memory outside the heap, for the length of a walk.
type allocprofScratch struct{ address, bytes uintptr }

func (w *allocprofWalker) reserve(s *allocprofScratch, bytes uintptr) bool {
	if *s = (allocprofScratch{uintptr(allocprofMap(bytes)), bytes}); s.address == 0 {
		w.fail(allocprofWalkNoMemory)
	}
	return s.address != 0
}

// grow makes room for more bytes, which are fewer than s has, after those used.
func (w *allocprofWalker) grow(s *allocprofScratch, used, more uintptr) bool {
	if used+more <= s.bytes {
		return true
	}
	var grown allocprofScratch
	if !w.reserve(&grown, 2*s.bytes) {
		return false
	}
	memmove(grown.at(0), s.at(0), used)
	s.free()
	*s = grown
	return true
}

func (s *allocprofScratch) at(offset uintptr) unsafe.Pointer {
	return unsafe.Pointer(s.address + offset)
}

func (s *allocprofScratch) free() {
	if s.address != 0 {
		munmap(s.at(0), s.bytes)
	}
	*s = allocprofScratch{}
}

// allocprofWordAt reads a word that the program may be writing.
func allocprofWordAt(address uintptr) uintptr {
	return atomic.Loaduintptr((*uintptr)(unsafe.Pointer(address)))
}
