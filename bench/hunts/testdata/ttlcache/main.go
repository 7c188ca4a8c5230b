// Each tenant has a cache. One after another, they upload a few files and remove them.
package main

import (
	"strconv"
	"time"

	"github.com/ReneKroon/ttlcache/v2"

	"hunt/load"
)

const files = 8

var tenants = make([]*ttlcache.Cache, 600)

func upload(cache *ttlcache.Cache, size int) {
	for i := range files {
		load.Check(cache.SetWithTTL(strconv.Itoa(i), make([]byte, size), time.Hour))
	}
	for i := range files {
		load.Check(cache.Remove(strconv.Itoa(i)))
	}
}

func main() {
	for i := range tenants {
		tenants[i] = ttlcache.NewCache()
		upload(tenants[i], 1)
	}
	load.Run(100*time.Millisecond, func(n int) { upload(tenants[n%len(tenants)], 16<<10) })
}
