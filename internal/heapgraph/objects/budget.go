package objects

import (
	"io"
	"unsafe"
)

// Budget bounds an analysis that runs inside the program that it describes.
type Budget interface {
	// Reserve is called before memory is taken, and may refuse. Err then says the same.
	Reserve(bytes int64) error
	// Err returns why the analysis must stop, or nil.
	Err() error
}

// Unlimited is the Budget of an analysis that has a process to itself.
var Unlimited Budget = unlimited{}

type unlimited struct{}

func (unlimited) Reserve(int64) error { return nil }
func (unlimited) Err() error          { return nil }

// BytesPerObject is what a graph takes for an object with no pointers.
const BytesPerObject = int64(unsafe.Sizeof(uint32(0)) + unsafe.Sizeof(Outline(0)))

// appendedBytes is what an element of a slice in the Go heap takes, with the garbage
// that append leaves.
func appendedBytes[T any]() int64 { return 4 * int64(unsafe.Sizeof(*new(T))) }

// stoppable is a file whose reads fail once there is a reason to stop.
type stoppable struct {
	file     io.Reader
	mustStop func() error
}

func (s stoppable) Read(into []byte) (int, error) {
	if err := s.mustStop(); err != nil {
		return 0, err
	}
	return s.file.Read(into)
}

// SetBudget replaces the one that the graph was loaded with.
func (g *Graph) SetBudget(b Budget) { g.Budget, g.memory.budget = b, b }
