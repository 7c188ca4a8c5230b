package graphwriter

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/allocprof/allocprof/internal/hooks/table"
)

func TestFollowerReadsTheWholeGraphAndIsNotInIt(t *testing.T) {
	f, ballast := emptyFile(t), tree(19) // its graph takes many writes
	var read []byte
	var readErr error
	var own uint64
	follower := Follower{Read: func(graph io.Reader, _ table.WalkFollower) {
		buffer := bytes.NewBuffer(make([]byte, 0, 64<<20))
		own = addressOf(&buffer.Bytes()[:1][0])
		_, readErr = buffer.ReadFrom(graph)
		read = buffer.Bytes()
	}}
	runtime.GC()
	check(t, follower.Write(f, 0))
	follower.Wait()
	check(t, readErr)
	written, err := os.ReadFile(f.Name())
	check(t, err)
	if !bytes.Equal(read, written) {
		t.Errorf("the follower read %d bytes, which are not the file's %d", len(read), len(written))
	}
	g := load(t, f)
	if g.At(addressOf(ballast)) == nil || g.At(own) != nil {
		t.Error("want the program's objects in the graph, and not the follower's")
	}
	if g.Allocated >= 64<<20 {
		t.Errorf("the program is said to have allocated %d bytes", g.Allocated)
	}
	runtime.KeepAlive(ballast)
}

func TestFollowerFailsWithTheWalk(t *testing.T) {
	f := emptyFile(t)
	var readErr error
	follower := Follower{Read: func(graph io.Reader, _ table.WalkFollower) { _, readErr = io.Copy(io.Discard, graph) }}
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: limit.Max}))
	err := follower.Write(f, 0)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) || !errors.Is(readErr, errWalkFailed) {
		t.Errorf("the writer got %v, and the reader %v", err, readErr)
	}
}

func TestFollowerInSynctestBubble(t *testing.T) {
	f := emptyFile(t)
	synctest.Test(t, func(t *testing.T) {
		var read int64
		follower := Follower{Read: func(graph io.Reader, _ table.WalkFollower) { read, _ = io.Copy(io.Discard, graph) }}
		check(t, follower.Write(f, 0))
		follower.Wait()
		if info, err := f.Stat(); err != nil || info.Size() != read {
			t.Errorf("read %d bytes of %v: %v", read, info, err)
		}
	})
}
