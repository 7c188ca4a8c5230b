// Package holders says what holds the live heap: for every object, the path by
// which a global variable or a goroutine reaches it, such as
// main.audit[key].Items[i].Desc. The line that allocates is often not the one
// that leaks.
//
// [Find] returns a profile. Print it with dump.Table and
// dump.GroupBy(stackcollect.ByHolder), or subtract an earlier one to see what
// holds more than it did. This is a package of its own because it links
// debug/elf and debug/dwarf.
package holders

import (
	"context"

	"github.com/allocprof/allocprof/internal/input/self"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// Find returns the whole live heap, with the Holder of each entry set. Paths,
// types and their figures are exact, however old the objects. Samples divide
// each path among allocating stacks and tags, and the rest of it has no stack.
// They are those of s, which must be open, or may be nil; the plain build also
// has the runtime's own.
//
// Find runs one GC, unless s has [sampler.NoGC]. It then reads the heap while the
// program runs. The plain build can do that on amd64 and arm64, with Go 1.26 and
// 1.27, and may miss objects that move meanwhile. Concurrent calls take turns.
//
// The analysis takes about 10 bytes of this process's memory for each object, and
// 10 for each pointer. If that is over three quarters of what is left under a cgroup
// limit, GOMEMLIMIT or the machine's memory, Find returns an error instead. If the
// analysis leaves the heap larger, another GC gives that back.
//
// Names come from the program's own ELF file, and the best of them from its
// DWARF. The profile holds none of the heap's contents.
func Find(s *sampler.Session) (*stackcollect.Profile, error) {
	result, err := self.Holders(context.Background(), (*session.Session)(s), nil)
	if err != nil {
		return nil, err
	}
	return stackcollect.FromIndex(result.Index), nil
}
