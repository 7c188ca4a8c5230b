package table

// Like layout.go, this file is also compiled into the hooked runtime. It says
// how that runtime is asked to walk its heap and write the graph.

// WalkVersion changes with anything in WalkHooks.
const WalkVersion = 2

// WalkHooks is the runtime's side of the link with package graphwriter.
type WalkHooks struct {
	Version uint32 // stays first in every version

	// Write writes a graph to an open file. Callers take turns.
	Write func(WalkOrder) WalkOutcome
	// Memory reads /proc and /sys under root, which is "" except in tests.
	Memory func(root string) WalkMemory
}

// WalkOrder describes the graph to write.
type WalkOrder struct {
	File          uintptr // a descriptor
	Table         uintptr // the handle of the table whose samples it gets, or 0
	Path, BuildID string  // of the binary
	// Follow, if not nil, is called once on another goroutine, even if the walk fails. That is
	// after the stacks are written, so the graph has nothing that it allocates.
	Follow func(WalkFollower)
}

// WalkFollower is what it takes to load a graph while it is written, without opening the binary.
type WalkFollower struct {
	Text, TextEnd, Types, TypesEnd uint64 // of the main module
	Nap                            func() // sleeps for a moment, with no timer that the graph would have
}

// WalkMemory is what the system allows the process. Both are WalkUnlimited where
// nothing says.
type WalkMemory struct {
	Limit uint64 // the lowest of its control groups, if that is less than the machine has
	Room  uint64 // the least that is left in any or in the machine, not counting the page cache
}

// WalkUnlimited is more memory than there is.
const WalkUnlimited = 1 << 62

// WalkOutcome says how a walk ended.
type WalkOutcome struct {
	Problem WalkProblem
	Errno   uint16 // with WalkFileError
}

// WalkProblem is why there is no graph, or 0. Recordings hold these numbers.
type WalkProblem uint16

// The values of WalkProblem.
const (
	WalkFileError WalkProblem = iota + 1
	WalkNoMemory
	WalkNearGoLimit     // only from a runtime of the first releases, which did not slow allocation
	WalkNearSystemLimit // likewise
	WalkFileInMemory
	WalkFileInTheWay
	WalkSlowDisk
)

// WalkAttempts is how often a walk is tried on a slow disk. That ends in a
// collection, so the next starts with all the room that there is.
const WalkAttempts = 2

// Text explains the problem. For WalkFileError, the system's error should follow.
func (p WalkProblem) Text() string {
	switch p {
	case WalkFileError:
		return "cannot write the file"
	case WalkNoMemory:
		return "the system refused the memory for a buffer"
	case WalkNearGoLimit, WalkNearSystemLimit:
		return "the program allocated too fast for the room under its memory limit: build it again with this release's allochook"
	case WalkSlowDisk:
		return "the disk took so long that the program needed its collector back: try again, or use a faster disk"
	case WalkFileInMemory:
		return "the file is on a tmpfs, where it would take the process near its memory limit: use a directory on a disk"
	case WalkFileInTheWay:
		return "a file that is not a heap graph has its name"
	}
	return "the program gave a reason that this release does not know"
}

// WalkSuffix follows a recording's name in that of its graph.
const WalkSuffix = ".graph"

// WalkMailbox is a recording's SectionGraph. A client adds 1 to Asked, which
// gives its ticket, and wakes that futex. One graph answers every ticket that
// was drawn before it was begun.
type WalkMailbox struct {
	Asked uint32
	// Pulse rises several times a second while a ticket is unanswered, however
	// busy the program is. So a client can tell a slow one from a stopped one.
	Pulse uint32
	// Answer is one word, so that it changes at once. See WalkAnswer.
	Answer uint64
}

// WalkAnswer packs the last ticket that was answered with the outcome.
func WalkAnswer(ticket uint32, o WalkOutcome) uint64 {
	return uint64(ticket) | uint64(o.Problem)<<32 | uint64(o.Errno)<<48
}

// Answered returns the outcome for a ticket, if there is one yet.
func (m *WalkMailbox) Answered(ticket uint32) (o WalkOutcome, ok bool) {
	return WalkOutcome{WalkProblem(m.Answer >> 32), uint16(m.Answer >> 48)}, int32(uint32(m.Answer)-ticket) >= 0
}
