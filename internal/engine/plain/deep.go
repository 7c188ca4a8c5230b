package plain

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/pprof/profile"
)

// runtimeDepth is how many frames the runtime keeps of a sample.
var runtimeDepth = profStackDepth(os.Getenv("GODEBUG"))

func profStackDepth(godebug string) int {
	depth := 128
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "profstackdepth="); ok {
			if n, err := strconv.Atoi(value); err == nil {
				depth = min(n, 1024)
			}
		}
	}
	return depth
}

// maxRememberedFrames caps what deepStacks keeps between reads.
const maxRememberedFrames = 1 << 20

// deepStacks remembers, by record index, the whole stacks that a window needed.
var deepStacks = struct {
	sync.Mutex
	known  map[int][]uintptr
	frames int
}{known: map[int][]uintptr{}}

// deepen gives each cut sample the rest of its stack. Only runtime/pprof has
// those, and it is slow, so it is asked only about records not seen before.
func deepen(samples []*sample) error {
	deepStacks.Lock()
	defer deepStacks.Unlock()
	var heap *heapProfile
	for _, s := range samples {
		stack, known := deepStacks.known[s.index]
		if !known {
			if heap == nil {
				var err error
				if heap, err = readHeapProfile(); err != nil {
					return fmt.Errorf("reading deep stacks from runtime/pprof: %w", err)
				}
			}
			stack = heap.extend(s.index, s.stack)
			if deepStacks.frames < maxRememberedFrames {
				deepStacks.known[s.index] = stack
				deepStacks.frames += len(stack) + 1
			}
		}
		if stack != nil {
			s.stack, s.cut = stack, len(stack) >= runtimeDepth
		}
	}
	return nil
}

// heapProfile has a sample for each record. It is read in the protobuf form,
// which unlike the text keeps the records in order.
type heapProfile struct {
	samples []*profile.Sample // oldest first
	calls   map[*profile.Location][]uintptr
	scratch []uintptr
}

func readHeapProfile() (*heapProfile, error) {
	var encoded bytes.Buffer
	if err := pprof.Lookup("heap").WriteTo(&encoded, 0); err != nil {
		return nil, err
	}
	p, err := profile.ParseData(encoded.Bytes())
	if err != nil {
		return nil, err
	}
	slices.Reverse(p.Sample)
	return &heapProfile{samples: p.Sample, calls: map[*profile.Location][]uintptr{}}, nil
}

// extend returns the whole stack of a record, given its start, or nil if the
// profile's stack does not go on from that start.
func (h *heapProfile) extend(index int, start []uintptr) []uintptr {
	if index >= len(h.samples) {
		return nil
	}
	stack := h.scratch[:0]
	for _, location := range h.samples[index].Location {
		stack = append(stack, h.callsAt(location)...)
	}
	h.scratch = stack
	// The profile hides the runtime's frames at the leaf, and goexit at the root.
	for hidden := range start {
		shared := min(len(start)-hidden, len(stack))
		if shared > 0 && slices.Equal(start[hidden:hidden+shared], stack[:shared]) {
			return slices.Concat(start, stack[shared:])
		}
	}
	return nil
}

// callsAt returns an address for each call at a location, inlined ones too, as
// runtime.Callers would.
func (h *heapProfile) callsAt(location *profile.Location) []uintptr {
	calls, known := h.calls[location]
	if !known {
		// CallersFrames expands inlined calls only if another address follows.
		frames := runtime.CallersFrames([]uintptr{uintptr(location.Address) + 1, 0})
		for range location.Line {
			frame, _ := frames.Next()
			calls = append(calls, frame.PC+1)
		}
		h.calls[location] = calls
	}
	return calls
}
