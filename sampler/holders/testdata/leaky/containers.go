package main

import (
	"sync"
	"sync/atomic"
)

type parcel struct{ contents []byte }

func newParcel() *parcel { return &parcel{payload()} }

func parcels() (all []*parcel) {
	for range count {
		all = append(all, newParcel())
	}
	return all
}

type crate struct{ parcels []*parcel }

type stack[T any] struct{ items []T }

//go:noinline
func (s *stack[T]) push(item T) { s.items = append(s.items, item) }

var (
	boxed     any
	callbacks []func() int
	mailbox   = make(chan *parcel, count)
	registry  sync.Map
	current   atomic.Pointer[crate]
	generic   stack[*parcel]
	backlog   []*parcel
	indexes   struct{ byID, byRank map[int]*parcel }
	settings  = &crate{} // laid out by the linker
)

//go:noinline
func fillContainers() {
	boxed = crate{parcels()}
	current.Store(&crate{parcels()})
	settings.parcels = parcels()
	indexes.byID, indexes.byRank = map[int]*parcel{}, map[int]*parcel{}
	for i := range count {
		captured := newParcel()
		callbacks = append(callbacks, func() int { return len(captured.contents) })
		mailbox <- newParcel()
		registry.Store(i, newParcel())
		generic.push(newParcel())
		enqueue(newParcel())
		shared := newParcel()
		indexes.byID[i], indexes.byRank[-i] = shared, shared
	}
	backlog = backlog[:0]
}

//go:noinline
func enqueue(p *parcel) { backlog = append(backlog, p) }
