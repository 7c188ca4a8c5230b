//go:build go1.28 || allocprof_publicapi

package goroutines

import "runtime"

// record has 32 frames, in a release whose own layout no test has checked.
type record = runtime.StackRecord

func goroutineProfile(records []record, _ []Label) (n int, fits bool) {
	return runtime.GoroutineProfile(records)
}

// SeesLabels reports whether [List] gives goroutines' labels.
const SeesLabels = false

// CurrentLabel returns nil.
func CurrentLabel() Label { return nil }

// SetLabel does nothing.
func SetLabel(Label) {}
