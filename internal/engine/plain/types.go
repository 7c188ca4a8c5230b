package plain

import (
	"sync"

	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// namer outlives the windows, so that each call site is read once.
var namer struct {
	sync.Mutex
	*alloctype.Namer
}

func typeOf(stack []uintptr, size int64) string {
	namer.Lock()
	defer namer.Unlock()
	if namer.Namer == nil {
		namer.Namer = alloctype.NewNamer(alloctype.Self())
	}
	return namer.Name(alloctype.Allocation{Stack: stack, Size: size})
}
