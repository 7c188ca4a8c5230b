// Package orders is the large heap on which a graph is written and analyzed, so
// that the two times add up.
package orders

import "math/rand/v2"

// Objects is the size of the heap in the published figures: 500 MiB.
const Objects = 13_000_000

// An order is four objects: itself, its name, its array and its item. Its link
// to a random other makes every cache miss.
type order struct {
	id      int
	name    []byte
	items   []any
	related *order
}

// Item is a small object with a pointer.
type Item struct {
	price, count int
	order        *order
	_            [3]int
}

var all []*order

// Build makes about so many objects, of 40 bytes on average, and keeps them.
func Build(objects int) {
	random := rand.New(rand.NewPCG(1, 2))
	all = make([]*order, objects/4)
	for i := range all {
		o := &order{id: i, name: make([]byte, 24)}
		o.items = []any{&Item{price: i, count: 1, order: o}}
		all[i] = o
		o.related = all[random.IntN(i+1)]
	}
}
