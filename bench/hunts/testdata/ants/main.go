// Each batch of work gets a pool of goroutines, and releases it.
package main

import (
	"sync"
	"time"

	"github.com/panjf2000/ants/v2"

	"hunt/load"
)

func main() {
	load.Run(5*time.Millisecond, func(int) {
		pool, err := ants.NewPool(2)
		load.Check(err)
		defer pool.Release()
		var batch sync.WaitGroup
		batch.Add(1)
		load.Check(pool.Submit(batch.Done))
		batch.Wait()
	})
}
