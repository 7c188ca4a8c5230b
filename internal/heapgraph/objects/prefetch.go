//go:build (amd64 || arm64) && !purego

package objects

// PrefetchTargets asks for the outlines that the first edges of each range lead to. Go has no
// way to start a cache miss but a load, and few of those can wait at once.
//
//go:noescape
func PrefetchTargets(outlines []Outline, all []Edge, ranges []Edges, mostOfEach uint32)
