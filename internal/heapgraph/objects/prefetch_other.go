//go:build (!amd64 && !arm64) || purego

package objects

// PrefetchTargets does nothing here.
func PrefetchTargets(_ []Outline, _ []Edge, _ []Edges, _ uint32) {}
