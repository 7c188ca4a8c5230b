// Package stress allocates known numbers of objects while the runtime is made
// as busy as it can be, and checks that a window counted every one.
//
//	go tool allochook test ./bench/stress -duration 2m -timeout 0
//
// With -graphs, heap graphs are written and checked throughout.
// bench/stress/run adds the race detector and the runtime's own self-checks.
package stress

// callFromThreads is nil without cgo.
var callFromThreads func(threads int, f func())
