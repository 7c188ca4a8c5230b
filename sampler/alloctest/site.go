package alloctest

import (
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/stackcollect"
)

// Goroutines are judged by their number, as if each took the smallest stack. The
// GC shrinks the stacks of those that wait, which would pass for a release.
const nominalStack = 2048

// site is a place where memory may pile up: a stack that allocates, or the
// goroutines of one go statement.
type site struct {
	stack    []stackcollect.Frame
	typeName string
	offHeap  bool
	cut      bool

	// These are set if the site is goroutines.
	entryPoint string
	startedAt  stackcollect.Frame
	stackBytes int64 // of each, on average, at the last reading

	// foreign says that nothing marks the site as f's. It may be the work of a
	// parallel test, or of a server that f talks to.
	foreign bool
	// tests has the live bytes of each test that is known to allocate here, in a
	// check of a whole package.
	tests map[string]int64
}

func siteOf(e *stackcollect.Entry) site {
	return site{stack: e.Stack, typeName: e.Type, offHeap: e.OffHeap, cut: e.Truncated}
}

func (s *site) isGoroutines() bool { return s.entryPoint != "" }

func (s *site) inGoHeap() bool { return !s.offHeap && !s.isGoroutines() }

func (s *site) isForeign() bool { return s.foreign }

// onTestGoroutine reports whether the site is in a test function, or one that it calls.
func (s *site) onTestGoroutine() bool { return outermost(s.stack).Function == "testing.tRunner" }

// trueSize replaces the nominal size of goroutines.
func (s *site) trueSize(u stackcollect.Usage) stackcollect.Usage {
	if s.isGoroutines() {
		u.Bytes = u.Objects * s.stackBytes
	}
	return u
}

// usersLine returns the innermost call outside the standard library and, if
// there is one, outside the module cache. It is the zero Frame if there is none.
func (s *site) usersLine() stackcollect.Frame {
	calls := slices.DeleteFunc(append(slices.Clone(s.stack), s.startedAt), func(f stackcollect.Frame) bool {
		return f.Line == 0 || index.IsStandard(f.Function) || strings.HasPrefix(f.File, "_cgo_")
	})
	if len(calls) == 0 {
		return stackcollect.Frame{}
	}
	return calls[max(0, slices.IndexFunc(calls, func(f stackcollect.Frame) bool { return !strings.Contains(f.File, "@v") }))]
}
