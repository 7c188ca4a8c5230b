package hooked

import _ "unsafe" // for go:linkname

//go:linkname resume allocprof.resume
var resume func(handle uintptr)

// Resume undoes End. Neither allocates or stops the world.
func (w *Window) Resume() { resume(w.handle) }
