// Jobs are cached with no TTL, updated once, and deleted when they are done.
package main

import (
	"time"

	"hunt/load"
)

const batch = 300

func main() {
	jobs, err := newCache()
	load.Check(err)
	load.Run(10*time.Millisecond, func(n int) {
		first := uint64(n * batch)
		for _, state := range []string{"queued", "running"} {
			for id := first; id < first+batch; id++ {
				jobs.Set(id, state, 1)
			}
			jobs.Wait()
		}
		for id := first; id < first+batch; id++ {
			jobs.Del(id)
		}
	})
}
