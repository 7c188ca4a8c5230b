package model

import (
	"slices"
	"time"
)

// Note is a fact that a reader needs beside the figures. Its Kind says which of the
// other fields it uses. Package render has the sentence for each.
type Note struct {
	Kind  NoteKind
	Flags NoteFlags

	// Bytes and Count say how much the note is about, and Of out of how much.
	Bytes, Count, Of int64
	// Share is a fraction of the live bytes, and AllocShare of the allocated ones.
	// Each is 0 if it is not known.
	Share, AllocShare float64
	Part              Part
	Duration          time.Duration
	Time              time.Time

	Names []string // of files, labels and the like
	Lines []LineBytes
	Run   Run
	Cause string // the text of an error

	// Text is set if the note was already a sentence when it came, from a file or
	// from users' code. Only its Kind may then be known.
	Text string
}

// LineBytes is an amount that is charged to a line of source.
type LineBytes struct {
	Frame Frame
	Bytes int64
}

// Equal reports whether two notes say the same.
func (n *Note) Equal(other *Note) bool {
	return n.Kind == other.Kind && n.Flags == other.Flags && n.Part == other.Part &&
		n.Bytes == other.Bytes && n.Count == other.Count && n.Of == other.Of && n.Share == other.Share && n.AllocShare == other.AllocShare &&
		n.Duration == other.Duration && n.Time.Equal(other.Time) && n.Run == other.Run && n.Cause == other.Cause && n.Text == other.Text &&
		slices.Equal(n.Names, other.Names) && slices.Equal(n.Lines, other.Lines)
}

// NoteFlags qualify a note.
type NoteFlags uint16

// The flags.
const (
	FlagNoGC           NoteFlags = 1 << iota // the plain build forced no GC, so it lags
	FlagOfC                                  // the note is about C's allocations
	FlagOfObjects                            // it is about counts of objects, not bytes
	FlagNotAllResident                       // the part is larger than RSS
	FlagSanitized                            // see Process.Sanitized
	FlagKeptLine                             // overflowed stacks still have their allocating line
	FlagLostLabels                           // besides the values of the labels in Names
	FlagLostTag
	FlagFollowUp   // this dump follows another, a GC later
	FlagSeesMalloc // the program imports sampler/cmalloc
	FlagAtMaxDepth // a higher depth cannot be set
)

// Has reports whether all the bits of flag are set.
func (f NoteFlags) Has(flag NoteFlags) bool { return f&flag == flag }

// If returns f if a condition holds, and else no flag.
func (f NoteFlags) If(holds bool) NoteFlags {
	if holds {
		return f
	}
	return 0
}

// Run is the life of a recorded process.
type Run struct {
	Program string
	Pid     int64
	// LastSeen is the time of its end, or else of its last sign of life.
	Start, LastSeen time.Time
	Ending          Ending
	Status          int // the exit status or the signal
}

// Ending says how a process ended.
type Ending uint8

// The endings. The last two cannot be told from a copy of a running program's recording.
const (
	StillRunning Ending = iota
	Exited
	Crashed
	Signalled
	Abandoned // it ran on, but could no longer write to its recording
	Killed
	EndNotRecorded
)

// Ended reports whether the process is known to be gone.
func (r *Run) Ended() bool { return r.Ending != StillRunning }
