package account

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/allocprof/allocprof/internal/account/memlimit"
)

func noTables() int64 { return 0 }

// inRoom runs an analysis whose room is 1,000 bytes at first.
func inRoom(t *testing.T, do func(b *Budget, room *atomic.Int64) error) error {
	var room atomic.Int64
	room.Store(1000)
	read := func() memlimit.Room { return memlimit.Room{Bytes: room.Load(), Under: memlimit.CgroupLimit} }
	return Work(t.Context(), noTables, func(ctx context.Context) error {
		b := newBudget(ctx, read)
		return b.Cause(do(b, &room))
	})
}

func TestABudgetSparesAQuarterOfTheRoom(t *testing.T) {
	err := inRoom(t, func(b *Budget, room *atomic.Int64) error {
		if err := b.Reserve(750); err != nil {
			t.Error(err)
		}
		room.Store(300)
		return b.Reserve(51)
	})
	want := NoRoomError{Need: 301, Room: memlimit.Room{Bytes: 300, Under: memlimit.CgroupLimit}}
	if got, _ := errors.AsType[*NoRoomError](err); got == nil || *got != want {
		t.Errorf("got %v, want %v", err, &want)
	}
}

func TestAnAnalysisStopsWhenTheProgramTakesTheRoom(t *testing.T) {
	err := inRoom(t, func(b *Budget, room *atomic.Int64) error {
		room.Store(124)
		for b.Err() == nil {
			runtime.Gosched()
		}
		return fmt.Errorf("a read failed: %s", b.Err().Error())
	})
	want := NoRoomError{Room: memlimit.Room{Bytes: 124, Under: memlimit.CgroupLimit}}
	if got, _ := errors.AsType[*NoRoomError](err); got == nil || *got != want {
		t.Errorf("got %v, want %v", err, &want)
	}
}
