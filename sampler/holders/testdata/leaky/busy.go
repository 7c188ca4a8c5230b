package main

import (
	"runtime"
	"sync"
)

type depot struct{ shelf *crate }

// A running goroutine is nearer to the parcels than the one that owns them.
func keepBusy() {
	d := &depot{new(crate)}
	for range count {
		d.shelf.parcels = append(d.shelf.parcels, newParcel())
	}
	started := make(chan bool)
	go browse(d.shelf, started)
	<-started
	go guard(d, new(sync.Mutex))
	awaitBlocked("[sync.Mutex.Lock", 1)
}

//go:noinline
func browse(shelf *crate, started chan<- bool) {
	for close(started); len(shelf.parcels) > 0; {
		runtime.Gosched()
	}
}

//go:noinline
func guard(d *depot, door *sync.Mutex) {
	for range 2 {
		door.Lock() // mark: guard
	}
	d.shelf = nil
}

type draft struct {
	sync.Mutex
	text []byte
}

var locks []*sync.Mutex

// lockDrafts runs before the window, so that no sample gives their type.
//
//go:noinline
func lockDrafts() {
	for range count {
		locks = append(locks, &(&draft{text: payload()}).Mutex)
	}
}
