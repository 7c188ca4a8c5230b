package main

type link struct {
	next  *link
	value int
}

type branch struct {
	left, right *branch
	_           [2]int
}

type spoke struct {
	next, previous *spoke
	_              [4]int
}

var (
	list *link
	tree *branch
	ring *spoke
)

//go:noinline
func growStructures() {
	for i := range 1_000_000 {
		list = &link{list, i}
	}
	tree = grow(15)
	ring = new(spoke)
	last := ring
	for range 9_999 {
		last.next = &spoke{previous: last}
		last = last.next
	}
	last.next, ring.previous = ring, last
}

func grow(height int) *branch {
	if height == 0 {
		return nil
	}
	return &branch{left: grow(height - 1), right: grow(height - 1)}
}
