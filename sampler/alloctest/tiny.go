package alloctest

import (
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/stackcollect"
)

const (
	tinyBlock = 16
	tinyNote  = "Objects under 16 B without pointers share 16 B blocks, and the plain build counts blocks; allochook test counts each object."
)

// maybeSharedBlocks reports whether u could be blocks of several tiny objects.
// Under the race detector, and on the hooked build, each has its own.
func maybeSharedBlocks(u stackcollect.Usage) bool {
	return !hooked.Present() && !raceEnabled && u.Bytes == tinyBlock*u.Objects
}
