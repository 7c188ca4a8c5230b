module github.com/allocprof/allocprof

go 1.26.0

// Each is the lowest version that works, since importing this module raises a
// user's versions to these. Tools and tests that need more have modules of their
// own: see go.work.
require (
	github.com/cespare/xxhash/v2 v2.1.2
	github.com/google/pprof v0.0.0-20250403155104-27863c87afa6
	github.com/ianlancetaylor/demangle v0.0.0-20240312041847-bd984b5ce465
	golang.org/x/sys v0.6.0
	golang.org/x/term v0.1.0
)

tool github.com/allocprof/allocprof/cmd/allochook
