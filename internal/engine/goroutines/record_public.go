//go:build go1.28 || allocprof_publicapi

package goroutines

import "runtime"

// record has 32 frames, in a release whose own layout no test has checked.
type record = runtime.StackRecord

func goroutineProfile(records []record) (n int, fits bool) { return runtime.GoroutineProfile(records) }
