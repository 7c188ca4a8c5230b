package alloctest

import "testing"

// WholeHeap makes a leak check see the library's own allocations.
func WholeHeap() Option {
	return Option{func(c *config) error { c.wholeHeap = true; return nil }}
}

const RaceEnabled = raceEnabled

// FindHolders says whether failures look for holders, until restore is called.
func FindHolders(on bool) (restore func()) {
	was := findsHolders
	findsHolders = on
	return func() { findsHolders = was }
}

// ReplaceTests makes m run other tests than its own.
func ReplaceTests(m *testing.M, tests []testing.InternalTest) {
	*fieldOfM[[]testing.InternalTest](m, "tests") = tests
	*fieldOfM[[]testing.InternalExample](m, "examples") = nil
}
