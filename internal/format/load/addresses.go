package load

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/format/textheap"
	"github.com/allocprof/allocprof/internal/names/symbols"
	"github.com/allocprof/allocprof/stackcollect"
)

// nameAddresses names the frames that the file left as addresses, and starts each
// stack at the call of the allocator rather than inside it.
func nameAddresses(p *stackcollect.Profile, binary string) (*stackcollect.Profile, error) {
	if !slices.ContainsFunc(p.Entries, hasBareAddress) {
		return p, nil
	}
	// Trimming first spares a note that the allocator's library has no symbols.
	trimmed := trimAllocator(p)
	if err := symbols.NameFrames(p, binary); err != nil {
		return nil, err
	}
	if p.Engine == textheap.EngineGo {
		trimmed = trimGoRuntime(p) || trimmed
	}
	if trimAllocator(p) || trimmed {
		p = stackcollect.Merge(p) // stacks that differed only inside it are now equal
	}
	return p, nil
}

func hasBareAddress(e stackcollect.Entry) bool {
	for i := range e.Stack {
		if e.Stack[i].Function == "" && e.Stack[i].PC != 0 {
			return true
		}
	}
	return false
}

// trimGoRuntime hides the runtime's frames at the leaf, as Go does when it names
// a stack itself.
func trimGoRuntime(p *stackcollect.Profile) (changed bool) {
	for i := range p.Entries {
		e := &p.Entries[i]
		if leaf := slices.IndexFunc(e.Stack, func(f stackcollect.Frame) bool {
			return !strings.HasPrefix(f.Function, "runtime.") && !strings.HasPrefix(f.Function, "internal/runtime/")
		}); leaf > 0 {
			e.Stack, changed = e.Stack[leaf:], true
		}
	}
	return changed
}

// allocatorFunction matches the entry points of C and C++ allocators.
var allocatorFunction = regexp.MustCompile(`^(?:(?:_|__libc_|je_|tc_|_rjem_)?` +
	`(?:[mcv]alloc|pvalloc|realloc|[mr]allocx|(?:posix_)?memalign|aligned_alloc)|` +
	`tc_new\w*|operator new(?:\[\])?(?:\(.*)?|tcmalloc::.*)$`)

// trimAllocator goes by mapping as well as by name, since distributions strip the
// allocator's library. It leaves a stack alone if nothing else is in it.
func trimAllocator(p *stackcollect.Profile) (changed bool) {
	libraries := slices.DeleteFunc(slices.Clone(p.Mappings), func(m stackcollect.Mapping) bool {
		name := path.Base(m.File)
		return !strings.HasPrefix(name, "libjemalloc") && !strings.HasPrefix(name, "libtcmalloc")
	})
	verdicts := map[stackcollect.Frame]bool{}
	inAllocator := func(f stackcollect.Frame) bool {
		verdict, known := verdicts[f]
		if !known {
			verdict = allocatorFunction.MatchString(f.Function) ||
				slices.ContainsFunc(libraries, func(m stackcollect.Mapping) bool { return m.Start <= f.PC && f.PC < m.Limit })
			verdicts[f] = verdict
		}
		return verdict
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		for caller := len(e.Stack) - 1; caller > 0; caller-- {
			if inAllocator(e.Stack[caller-1]) && !inAllocator(e.Stack[caller]) {
				e.Stack, changed = e.Stack[caller:], true
				break
			}
		}
	}
	return changed
}
