package alloctype

import "github.com/allocprof/allocprof/internal/names/machinecode"

// Call is a call instruction.
type Call struct {
	ReturnsTo uint64
	Target    uint64 // 0 if the call is indirect
}

// Calls lists the calls of the function at entry. It returns nil where the
// code cannot be decoded.
func Calls(image Image, entry uint64) []Call {
	t := &tracer{image: image, machine: machinecode.Machines[image.Arch()], callees: map[uint64]string{}}
	if t.machine == nil || !t.decode(entry) {
		return nil
	}
	var calls []Call
	for i, in := range t.code {
		if in.Flow == machinecode.FlowCall {
			calls = append(calls, Call{t.pcs[i] + uint64(in.Size), in.Target})
		}
	}
	return calls
}

// IsAllocator reports whether compiled code calls the function to allocate.
func IsAllocator(function string) bool {
	return isMalloc(function) || allocatorNamed(function).makes != nothing
}
