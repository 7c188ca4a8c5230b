package account

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/allocprof/allocprof/internal/account/memlimit"
	"github.com/allocprof/allocprof/internal/display"
)

const (
	// An analysis leaves 1/sparedPart of the free memory at its start to the program.
	sparedPart = 4
	// Free memory is checked this often, and the analysis is stopped if half of that
	// reserve is gone. The program goes on allocating, and an estimate can be too low.
	watchInterval = 10 * time.Millisecond
)

// Budget keeps an analysis within the process's memory limits. It has no goroutine and no
// timer, which would show in a graph of the heap.
type Budget struct {
	ctx      context.Context
	readRoom func() memlimit.Room
	spared   int64

	start   time.Time
	checked atomic.Int64 // in nanoseconds from the start
	refusal atomic.Pointer[NoRoomError]
}

// NoRoomError is the refusal of an analysis.
type NoRoomError struct {
	Need int64 // or 0 if the room ran out while the analysis ran
	Room memlimit.Room
	// Recording is the path of the process's recording, if the caller knows of one.
	Recording string
}

func (e *NoRoomError) Error() string {
	left := fmt.Sprintf("%s is left under %s", display.Bytes(e.Room.Bytes), e.Room.Under)
	problem := "the analysis was stopped, since only " + left
	if e.Need > 0 {
		problem = fmt.Sprintf("the analysis needs at least %s more inside this process, and only %s", display.Bytes(e.Need), left)
	}
	if e.Recording != "" {
		return fmt.Sprintf("%s: from outside that limit, run allocprof explain %s", problem, e.Recording)
	}
	return problem + ": build with allochook, set ALLOCPROF_RECORD=FILE, and from outside that limit run allocprof explain FILE; " +
		"or, with no new build, allocprof explain PID"
}

// NewBudget returns the budget of an analysis that starts now, inside [Work].
func NewBudget(ctx context.Context) *Budget {
	limits, outsideBefore := memlimit.Find(), outsideGo()
	return newBudget(ctx, func() memlimit.Room { return limits.Room(max(outsideGo()-outsideBefore, 0)) })
}

// outsideGo returns the anonymous RSS that the Go runtime does not account for, which
// includes what an analysis maps. It is 0 where RSS cannot be read.
func outsideGo() int64 {
	anonymous, _ := readResident()
	if anonymous == 0 {
		return 0
	}
	r, _ := readRuntime()
	return max(anonymous-r.Heap()-r.Runtime-r.Profiler, 0)
}

func newBudget(ctx context.Context, readRoom func() memlimit.Room) *Budget {
	return &Budget{ctx: ctx, readRoom: readRoom, spared: readRoom().Bytes / sparedPart, start: time.Now()}
}

// WithoutCancel returns a budget with the same limits, for a goroutine that must not touch the
// context: outside a synctest bubble, that can be a fatal error.
func (b *Budget) WithoutCancel() *Budget {
	return &Budget{ctx: context.Background(), readRoom: b.readRoom, spared: b.spared, start: b.start}
}

// Require is Reserve for a step that runs outside any budget.
func Require(ctx context.Context, bytes int64) error { return NewBudget(ctx).Reserve(bytes) }

// Reserve says whether the analysis may take more memory. A refusal ends it.
func (b *Budget) Reserve(bytes int64) error {
	if room := b.readRoom(); bytes+b.spared > room.Bytes {
		b.refusal.CompareAndSwap(nil, &NoRoomError{Need: bytes + b.spared, Room: room})
	}
	err := b.ended()
	if err == nil {
		Expect(bytes)
	}
	return err
}

// Err returns why the analysis must stop, or nil. Most calls only read the clock.
func (b *Budget) Err() error {
	now, checked := time.Since(b.start), b.checked.Load()
	if now-time.Duration(checked) >= watchInterval && b.checked.CompareAndSwap(checked, int64(now)) {
		if room := b.readRoom(); room.Bytes < b.spared/2 {
			b.refusal.CompareAndSwap(nil, &NoRoomError{Room: room})
		}
	}
	return b.ended()
}

// Cause returns the reason to stop that led to err, if there is one, and otherwise err.
func (b *Budget) Cause(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(b.ended(), err)
}

func (b *Budget) ended() error {
	if refusal := b.refusal.Load(); refusal != nil {
		return refusal
	}
	if b.ctx.Err() == nil {
		return nil
	}
	return context.Cause(b.ctx)
}
