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
// address changes its meaning. The walk writes the roots, and the heap in
// order of address, garbage too. It leaves reachability to the reader, and so
// needs no marks, but for the objects that are made under it (graphyoung.go) and
// those that move (graphmoves.go).
//
// It runs on a thread with no P, so it never waits behind the program's goroutines.
// It goes in short steps. A step holds allocprofHold.lock, which keeps a
// collection from starting under it, and only fills a buffer. The file is
// written between steps.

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
	backlog, draining allocprofScratch
	pending           uintptr

	table   *allocprofTable  // guarded by allocprofHold.lock
	sampled allocprofScratch // a bit for each of its sites that has a sample

	slots    allocprofSlots
	itabs    allocprofItabs
	young    allocprofYoung
	moves    allocprofMoves
	stacks   allocprofStacks
	pace     allocprofPace
	follower allocprofFollower
	objects  uint64 // written so far
	// lowestName spares most numbers the tests for a closure and an interface.
	lowestName uintptr

	needsSweep atomic.Bool
}

var (
	allocprofWalk     allocprofWalker
	allocprofWalkTurn uint32 = 1 // a semaphore
)

const (
	allocprofEncoderBytes = 16 << 10
	allocprofBacklogBytes = 128 << 10 // written at once
)

func allocprofWriteGraph(order allocprofWalkOrder) allocprofWalkOutcome {
	semacquire(&allocprofWalkTurn)
	w := &allocprofWalk
	w.file, w.outcome = order.File, allocprofWalkOutcome{}
	w.follower.start(order.Follow)
	var buffer allocprofScratch
	if w.reserve(&buffer, allocprofEncoderBytes) && w.reserve(&w.backlog, 2*allocprofBacklogBytes) &&
		w.reserve(&w.draining, 2*allocprofBacklogBytes) {
		w.encoder = allocprofGraphEncoder{Buffer: unsafe.Slice((*byte)(buffer.at(0)), buffer.bytes), Write: allocprofAddToBacklog}
		w.write(&order)
	}
	w.follower.mustWait.Store(false)
	w.encoder.Buffer, w.pending, w.objects = nil, 0, 0
	for _, s := range [...]*allocprofScratch{&buffer, &w.backlog, &w.draining, &w.sampled, &w.itabs.set, &w.moves.unchecked} {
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
	w.useTable(order.Table)
	w.needsSweep.Store(true)
	go allocprofSweepForWalk()
	allocprofWithoutProcessor(func() { w.writeHeap(start, order.Table != 0) })
	w.useTable(0)
	allocprofHold.startOverdue()
}

//go:nowritebarrierrec
func (w *allocprofWalker) writeHeap(start int64, hasSamples bool) {
	room := allocprofSystemMemory("").Room
	w.fileRoom = allocprofWalkUnlimited
	if allocprofIsInMemory(w.file) {
		w.fileRoom = room / 8 * 3 // the heap may take half
	}
	allocprofHold.begin()
	w.needsSweep.Store(false)
	w.pace.begin(room)
	heapBefore := gcController.heapLive.Load()
	w.listItabs()
	w.lowestName = allocprofLowestName(&w.itabs)
	var missed uint64
	if w.reserveNotes() {
		missed = w.writeObjectsAndRoots()
	}
	if hasSamples {
		w.eachSpan((*allocprofWalker).writeSamples)
		w.writeSites()
	}
	if w.beginStep() {
		allocated := gcController.heapLive.Load() - heapBefore
		w.encoder.End(&allocprofGraphSummary{
			LiveBytes: gcController.heapMarked, Allocated: allocated - min(w.follower.allocated.Load(), allocated),
			Duration: uint64(nanotime() - start), Missed: missed,
			Collection: uint64(allocprofCycle()), Rate: w.rate(), HasLengths: true,
		})
		w.endStep()
	}
	allocprofHold.end()
	w.moves.gate.close()
	w.moves.count = 0
	w.drain()
	w.young.free()
}

// writeObjectsAndRoots returns how many goroutines it has missed.
func (w *allocprofWalker) writeObjectsAndRoots() (missed uint64) {
	w.watchMoves()
	w.noteOldObjects()
	// Stacks have no write barrier, so they cannot wait.
	missed = w.writeGoroutines()
	w.follower.mustWait.Store(false)
	w.writeQueuedRoots()
	w.eachSpan((*allocprofWalker).writeOldObjects)
	w.young.limit = 2*w.objects + 1<<20
	// Globals that are read this late need no second reading. What they lead to is
	// followed at once, before a queue's consumer gets there.
	waiting := w.young.queued
	w.writeGlobals()
	w.writeYoungObjects(waiting)
	w.rereadChangedSpans()
	w.writeYoungObjects(0)
	w.writeMovedObjects()
	w.writeYoungObjects(0)
	return missed
}

// beginStep reports whether the walk may go on. If so, endStep must follow.
func (w *allocprofWalker) beginStep() bool {
	if w.outcome.Problem == 0 && !allocprofHold.enter() {
		w.fail(allocprofWalkSlowDisk)
	}
	return w.outcome.Problem == 0
}

func (w *allocprofWalker) endStep() { unlock(&allocprofHold.lock) }

// nextStep is beginStep for the walker's own thread, which first writes out a full backlog.
func (w *allocprofWalker) nextStep() bool {
	if w.pending >= allocprofBacklogBytes {
		w.drain()
	}
	return w.beginStep()
}

// splitStep ends a step and begins the next. If it returns false, the walk has
// failed. The caller ends the step either way.
func (w *allocprofWalker) splitStep() bool {
	w.endStep()
	if w.nextStep() {
		return true
	}
	lock(&allocprofHold.lock)
	return false
}

func (w *allocprofWalker) fail(problem allocprofWalkProblem) {
	if w.outcome.Problem == 0 {
		w.outcome.Problem = problem
	}
}

// allocprofWithoutProcessor runs task as if it were a system call: on this thread, while
// the P serves other goroutines and the world may stop and start.
//
//go:nosplit
func allocprofWithoutProcessor(task func()) {
	entersyscallblock()
	systemstack(func() { task() })
	exitsyscall()
}

// allocprofAddToBacklog is the encoder's Write. The backlog outgrows its first
// size only for a very deep stack, or the stacks that other threads write meanwhile.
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
	// Other threads may add goroutines to the backlog during the write.
	lock(&allocprofHold.lock)
	bytes := w.pending
	w.backlog, w.draining, w.pending = w.draining, w.backlog, 0
	unlock(&allocprofHold.lock)
	if uint64(bytes) > w.fileRoom {
		w.fail(allocprofWalkFileInMemory)
	}
	began := w.pace.beginWrite()
	for done := uintptr(0); done < bytes && w.outcome.Problem == 0; {
		if n := write1(w.file, w.draining.at(done), int32(min(bytes-done, 1<<30))); n > 0 {
			done += uintptr(n)
		} else if n != -_EINTR {
			w.outcome = allocprofWalkOutcome{allocprofWalkFileError, uint16(-n)}
		}
	}
	w.pace.endWrite(began)
	w.fileRoom -= uint64(bytes)
}

// allocprofScratch is zeroed memory outside the heap, for the length of a walk.
type allocprofScratch struct{ address, bytes uintptr }

func (w *allocprofWalker) reserve(s *allocprofScratch, bytes uintptr) bool {
	*s = (allocprofScratch{uintptr(allocprofMap(bytes)), bytes})
	if s.address == 0 {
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
