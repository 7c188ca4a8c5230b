// Package xxhash takes the place of github.com/cespare/xxhash in the copy of the
// library that allochook links into tests, which must build with no download.
// The library never stores a hash, so any function will do.
package xxhash

import "hash/maphash"

var seed = maphash.MakeSeed()

// Sum64 returns a hash of b.
func Sum64(b []byte) uint64 { return maphash.Bytes(seed, b) }

// Sum64String returns a hash of s.
func Sum64String(s string) uint64 { return maphash.String(seed, s) }
