//go:build !go1.28 && !allocprof_publicapi

package goroutines

import "unsafe"

// record has the layout of the runtime's profilerecord.StackRecord. It has whole
// stacks, in a quarter of the memory that the public one takes.
type record struct{ pcs []uintptr }

func (r *record) Stack() []uintptr { return r.pcs }

//go:linkname profileWithLabels runtime.pprof_goroutineProfileWithLabels
func profileWithLabels(records []record, labels []unsafe.Pointer) (n int, fits bool)

func goroutineProfile(records []record) (n int, fits bool) { return profileWithLabels(records, nil) }
