//go:build !go1.28 && !allocprof_publicapi

package goroutines

import "unsafe"

// record has the layout of the runtime's profilerecord.StackRecord. It has whole
// stacks, in a quarter of the memory that the public one takes.
type record struct{ pcs []uintptr }

func (r *record) Stack() []uintptr { return r.pcs }

//go:linkname profileWithLabels runtime.pprof_goroutineProfileWithLabels
func profileWithLabels(records []record, labels []unsafe.Pointer) (n int, fits bool)

func goroutineProfile(records []record, labels []Label) (n int, fits bool) {
	return profileWithLabels(records, labels)
}

// SeesLabels reports whether [List] gives goroutines' labels.
const SeesLabels = true

// CurrentLabel returns the calling goroutine's.
//
//go:linkname CurrentLabel runtime/pprof.runtime_getProfLabel
func CurrentLabel() Label

// SetLabel gives the calling goroutine a label that CurrentLabel returned.
//
//go:linkname SetLabel runtime/pprof.runtime_setProfLabel
func SetLabel(Label)
