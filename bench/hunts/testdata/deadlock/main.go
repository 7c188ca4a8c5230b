// Large objects come and go, and each is locked once while another lock is held.
//
// The fix still keeps two stacks for each pair of locks, up to 65,536 pairs. That is
// a few KiB a second here, which is under what explain reports in a run so short.
package main

import (
	"time"

	"github.com/sasha-s/go-deadlock"

	"hunt/load"
)

type document struct {
	deadlock.Mutex
	text []byte
}

var library deadlock.Mutex

func main() {
	load.Run(250*time.Millisecond, func(int) {
		d := &document{text: make([]byte, 512<<10)}
		library.Lock()
		defer library.Unlock()
		d.Lock()
		defer d.Unlock()
		d.text[0]++
	})
}
