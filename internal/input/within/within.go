// Package within gathers evidence on this process, for its own handler. It prefers
// what has covered the most of the run: the recording, then a session that is open.
package within

import (
	"context"
	"errors"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/hooks/recording"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/input/self"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/session"
)

// HasTimeline reports whether the process keeps its past. window may be nil.
func HasTimeline(window *session.Session) bool {
	return account.RecordingPath() != "" || window.HasTimeline()
}

// HeapWithTimeline returns a profile that has the past, or nil if there is none.
// window may be nil. config is for listing the goroutines. It belongs inside
// [self.Work]. A recording that does not fit in memory is passed over, and is the error.
func HeapWithTimeline(ctx context.Context, window *session.Session, config engine.Config) (*index.Index, error) {
	x, err := readRecording(ctx)
	if x != nil && x.Timeline != nil {
		session.Survey(x)
		return explain.WithStacks(x, session.AllGoroutines(config)), nil
	}
	x = nil
	// A window that is nil or has stopped has no timeline either.
	_ = window.Inspect(func(whole *index.Index) {
		if whole.Timeline != nil {
			x = whole.Clone()
		}
	})
	if x != nil {
		session.Survey(x)
	}
	if !isRefusal(err) {
		err = nil // the runtime's own profile will do
	}
	return x, err
}

// Expect announces the memory of a profile that was made inside [self.Work], and of
// a report on it.
func Expect(x *index.Index) {
	const least, perEntry = 4 << 20, 4 << 10
	account.Expect(least + perEntry*int64(x.Len()))
}

func readRecording(ctx context.Context) (*index.Index, error) {
	path := account.RecordingPath()
	if path == "" {
		return nil, nil
	}
	program, err := heapgraph.SelfBytes()
	if err != nil {
		return nil, err
	}
	bytes, err := recording.ReadingBytes(path)
	if err != nil {
		return nil, err
	}
	budget := account.NewBudget(ctx)
	// Judging what was read takes up to half as much again, and cannot be refused.
	if err := budget.Reserve(program.Tables + bytes/2*3); err != nil {
		return nil, withRecording(err, path)
	}
	r, err := recording.Open(path, "")
	if err != nil {
		return nil, err
	}
	defer r.Close()
	x, err := r.ReadUntil(budget.Err)
	if err != nil {
		return nil, withRecording(budget.Cause(err), path)
	}
	return x, nil
}

// Holders takes its samples from the recording, or else from window, which may be nil.
func Holders(ctx context.Context, window *session.Session) (*index.Index, error) {
	path := account.RecordingPath()
	if path != "" {
		result, err := self.SavedHolders(ctx, func(ctx context.Context) (string, error) {
			saved, err := recording.RequestGraph(ctx, path)
			return saved.Path, err
		})
		if err == nil {
			return result.Index, nil
		}
		// A full disk there need not stop a graph that goes to a temporary file.
		if isRefusal(err) {
			return nil, withRecording(err, path)
		}
	}
	x, err := HoldersOf(ctx, window)
	if errors.Is(err, session.ErrStopped) {
		window = nil
		x, err = HoldersOf(ctx, nil)
	}
	if err == nil && window == nil && !self.IsPlain() {
		x.Note(model.Note{Kind: model.NoteAskForSamples})
	}
	return x, err
}

// HoldersOf takes its samples from window alone.
func HoldersOf(ctx context.Context, window *session.Session) (*index.Index, error) {
	result, err := self.Holders(ctx, window, nil)
	if err != nil {
		return nil, withRecording(err, account.RecordingPath())
	}
	return result.Index, nil
}

func isRefusal(err error) bool {
	_, is := errors.AsType[*account.NoRoomError](err)
	return is
}

// withRecording tells a refusal which file to recommend.
func withRecording(err error, path string) error {
	refusal, is := errors.AsType[*account.NoRoomError](err)
	if is {
		refusal.Recording = path
	}
	return err
}
