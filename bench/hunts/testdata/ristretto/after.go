//go:build after

package main

import "github.com/dgraph-io/ristretto"

// The release with the fix also made the cache generic.
func newCache() (*ristretto.Cache[uint64, string], error) {
	return ristretto.NewCache(&ristretto.Config[uint64, string]{NumCounters: 10_000, MaxCost: 1 << 20, BufferItems: 64})
}
