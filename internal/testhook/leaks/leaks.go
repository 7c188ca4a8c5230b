// Package leaks is the part of "allochook test -leaks" that runs in a test binary.
// It puts the check of alloctest.VerifyTestMain around each call of M.Run.
package leaks

import (
	"runtime"
	"strings"
	"testing"
	_ "unsafe" // for go:linkname

	"github.com/allocprof/allocprof/internal/testhook"
	"github.com/allocprof/allocprof/sampler/alloctest"
)

//go:linkname verifyTests github.com/allocprof/allocprof/sampler/alloctest.verifyTests
func verifyTests(m *testing.M, run func() int, opts ...alloctest.Option) int

func init() {
	testhook.AroundRun = func(m *testing.M, _ string, run func() int) int {
		if isVerified() {
			return run()
		}
		return verifyTests(m, run)
	}
}

// isVerified reports whether the tests' own VerifyTestMain is the caller. That is
// in another copy of the library, which ours cannot ask.
func isVerified() bool {
	pcs := make([]uintptr, 64)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(0, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.Function, "/sampler/alloctest.VerifyTestMain") {
			return true
		}
	}
	return false
}
