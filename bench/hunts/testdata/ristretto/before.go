//go:build before

package main

import "github.com/dgraph-io/ristretto"

func newCache() (*ristretto.Cache, error) {
	return ristretto.NewCache(&ristretto.Config{NumCounters: 10_000, MaxCost: 1 << 20, BufferItems: 64})
}
