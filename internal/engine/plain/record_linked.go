//go:build !go1.28 && !allocprof_publicapi

package plain

import _ "unsafe" // for go:linkname

//go:linkname memProfile runtime.pprof_memProfileInternal
func memProfile(records []record, inuseZero bool) (n int, fits bool)

func (r *record) start() []uintptr { return r.Stack }

// deepStacks has nothing to look up, since these records have whole stacks.
type deepStacks struct{}

func (deepStacks) of(_ int, r *record, _ func([]uintptr) bool) (stack []uintptr, cut bool, err error) {
	return r.Stack, len(r.Stack) >= runtimeDepth, nil
}
