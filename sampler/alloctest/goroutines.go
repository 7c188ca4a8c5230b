package alloctest

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/stackcollect"
)

// goroutineGroup is the goroutines that have one stack.
type goroutineGroup struct {
	count int64
	stack []stackcollect.Frame // never empty
}

// entryPoint names the function that the go statement called.
func (g *goroutineGroup) entryPoint() string { return outermost(g.stack).Function }

// waitsForTests reports whether the goroutines are idle parts of go test itself.
func (g *goroutineGroup) waitsForTests() bool {
	return strings.HasPrefix(g.stack[0].Function, "testing.") || strings.HasPrefix(g.stack[0].Function, "os/signal.")
}

// listGoroutines returns every goroutine of the program, largest group first.
// It avoids runtime/pprof, which allocates dozens of objects for each goroutine,
// and so takes seconds while the plain build records them all.
func listGoroutines() []goroutineGroup {
	var records []runtime.StackRecord
	for n, ok := runtime.NumGoroutine(), false; !ok; {
		records = make([]runtime.StackRecord, n+n/4+16)
		if n, ok = runtime.GoroutineProfile(records); ok {
			records = records[:n]
		}
	}
	counts := map[runtime.StackRecord]int64{}
	for _, r := range records {
		counts[r]++
	}
	var groups []goroutineGroup
	for r, count := range counts {
		if stack := outsideRuntime(r.Stack()); len(stack) > 0 {
			groups = append(groups, goroutineGroup{count: count, stack: stack})
		}
	}
	slices.SortFunc(groups, func(a, b goroutineGroup) int { return cmp.Compare(b.count, a.count) })
	return groups
}

func outsideRuntime(pcs []uintptr) (stack []stackcollect.Frame) {
	for _, pc := range pcs {
		f := stackcollect.CallerFrame(pc)
		if !strings.HasPrefix(f.Function, "runtime.") && !strings.HasPrefix(f.Function, "internal/") {
			stack = append(stack, f)
		}
	}
	return stack
}

// goStatements returns, for each entry point, the place that started most of
// its goroutines. Only a full traceback has that, so it is kept for failures.
func goStatements() map[string]stackcollect.Frame {
	text := make([]byte, 4<<20)
	text = text[:runtime.Stack(text, true)]
	type start struct {
		entryPoint string
		at         stackcollect.Frame
	}
	counts, commonest := map[start]int{}, map[string]stackcollect.Frame{}
	for traceback := range bytes.SplitSeq(text, []byte("\n\n")) {
		calls, creator, _ := strings.Cut(string(traceback), "\ncreated by ")
		callLines, creatorLines := strings.Split(calls, "\n"), strings.Split(creator, "\n")
		if len(callLines) < 3 || len(creatorLines) < 2 {
			continue
		}
		root := callLines[len(callLines)-2]
		s := start{entryPoint: root[:max(0, strings.LastIndexByte(root, '('))], at: tracebackFrame(creatorLines[0], creatorLines[1])}
		if counts[s]++; counts[s] > counts[start{s.entryPoint, commonest[s.entryPoint]}] {
			commonest[s.entryPoint] = s.at
		}
	}
	return commonest
}

// tracebackFrame reads "pkg.f in goroutine 7" and "\t/src/f.go:12 +0x25".
func tracebackFrame(function, place string) stackcollect.Frame {
	function, _, _ = strings.Cut(function, " in goroutine ")
	place, _, _ = strings.Cut(strings.TrimPrefix(place, "\t"), " +0x")
	colon := strings.LastIndexByte(place, ':')
	line, _ := strconv.Atoi(place[colon+1:])
	return stackcollect.Frame{Function: function, File: place[:max(0, colon)], Line: line}
}
