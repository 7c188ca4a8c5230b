// Package graphwriter has the hooked runtime write the heap graph of this
// process, while the process runs.
package graphwriter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	_ "unsafe" // for go:linkname

	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/names/selfmap"
)

// link has a value only where the hooked runtime defines the same symbol.
//
//go:linkname link allocprof.walk
var link *table.WalkHooks

// Available reports whether this binary's runtime can write graphs.
func Available() bool { return link != nil }

// Write replaces the contents of f, a regular file, with a graph. The graph gets
// the samples of the open table with the given handle, or none for 0. After an
// error, f is empty.
//
// No collection starts while the heap is read, and a call of [runtime.GC] waits.
// Once a collection is due, allocation is slowed to the pace of the walk. If the
// disk is too slow for that, the collector wins and Write fails. Concurrent calls
// take turns.
func Write(f *os.File, tableHandle uintptr) error { return write(f, tableHandle, nil) }

func write(f *os.File, tableHandle uintptr, follower *Follower) error {
	switch {
	case link == nil:
		return errors.New("only a program built by allochook can write its heap graph while it runs")
	case link.Version != table.WalkVersion:
		return errors.New("this library cannot ask the program's runtime for a heap graph: install allochook from the same release as the library")
	}
	// A pipe's reader could keep the collector waiting for as long as it liked.
	if info, err := f.Stat(); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("no heap graph: %s is not a regular file", f.Name())
	}
	binary := selfmap.Mappings()[0]
	order := table.WalkOrder{File: f.Fd(), Table: tableHandle, Path: binary.File, BuildID: binary.BuildID}
	defer runtime.KeepAlive(f)

	var outcome table.WalkOutcome
	for range table.WalkAttempts {
		if err := empty(f); err != nil {
			return err
		}
		outcome = follower.walk(f, order)
		if outcome.Problem != table.WalkSlowDisk {
			break
		}
	}
	if outcome.Problem != 0 {
		return errors.Join(outcome.Err(f.Name()), empty(f))
	}
	return nil
}

func empty(f *os.File) error {
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return f.Truncate(0)
}
