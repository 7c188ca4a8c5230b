package heapgraph

import "github.com/allocprof/allocprof/internal/heapgraph/objects"

type bitset []uint64

// newBitset has a bit for each of n objects or edges of a graph.
func newBitset(g *objects.Graph, n int) bitset { return objects.Scratch[uint64](g, n/64+1) }

func (b bitset) has(i uint32) bool { return b[i/64]>>(i%64)&1 != 0 }
func (b bitset) add(i uint32)      { b[i/64] |= 1 << (i % 64) }
func (b bitset) remove(i uint32)   { b[i/64] &^= 1 << (i % 64) }

// queue is first in, first out. It is made of blocks that it reuses, since a
// slice that doubles would leave as much garbage as the graph is large.
type queue[T any] struct {
	len               int
	head, tail, spare *queueBlock[T]
	read, written     int // in head and in tail
}

const queueBlockLen = 1 << 10

type queueBlock[T any] struct {
	next  *queueBlock[T]
	items [queueBlockLen]T
}

func (q *queue[T]) push(item T) {
	if q.tail == nil || q.written == queueBlockLen {
		block := q.spare
		if block == nil {
			block = new(queueBlock[T])
		}
		q.spare, block.next = block.next, nil
		if q.tail == nil {
			q.head = block
		} else {
			q.tail.next = block
		}
		q.tail, q.written = block, 0
	}
	q.tail.items[q.written] = item
	q.written++
	q.len++
}

func (q *queue[T]) pop() T {
	if q.read == queueBlockLen {
		used := q.head
		q.head, q.read = used.next, 0
		used.next, q.spare = q.spare, used
	}
	q.read++
	q.len--
	return q.head.items[q.read-1]
}

// visitQueue keeps most visits in one word: those that see their object from its start.
// Its blocks are the graph's memory, since a heap may have most of its objects at one depth.
type visitQueue struct {
	graph            *objects.Graph
	reading, writing []uint32
	read             int        // words of reading
	waiting, spare   [][]uint32 // waiting lie between those two
}

const (
	hasView         = 1 << 31 // no object's number has it
	visitBlockWords = 1 << 16
	visitWords      = 3
)

func (q *visitQueue) push(v visit) {
	if cap(q.writing)-len(q.writing) < visitWords {
		q.nextBlock()
	}
	if v.start|v.length == 0 {
		q.writing = append(q.writing, v.object)
	} else {
		q.writing = append(q.writing, v.object|hasView, v.start, v.length)
	}
}

// tryPush is push for a visit with no view, if the block has room.
func (q *visitQueue) tryPush(object objects.ID) bool {
	n := len(q.writing)
	if n >= cap(q.writing) {
		return false
	}
	q.writing = q.writing[:n+1]
	q.writing[n] = object
	return true
}

func (q *visitQueue) nextBlock() {
	if len(q.writing) > 0 {
		q.waiting = append(q.waiting, q.writing)
	}
	if last := len(q.spare) - 1; last >= 0 {
		q.writing, q.spare = q.spare[last], q.spare[:last]
	} else {
		q.writing = objects.Scratch[uint32](q.graph, visitBlockWords)[:0]
	}
}

// take moves the first visits into batch, and returns those. There are none only if the queue is empty.
func (q *visitQueue) take(batch []visit) []visit {
	switch {
	case q.read < len(q.reading):
	case len(q.waiting) == 0:
		q.reading, q.writing, q.read = q.writing, q.reading[:0], 0
	default:
		if q.reading != nil {
			q.spare = append(q.spare, q.reading[:0])
		}
		q.reading, q.waiting, q.read = q.waiting[0], q.waiting[1:], 0
	}
	words, at, n := q.reading, q.read, 0
	for ; n < len(batch) && at < len(words); n++ {
		if first := words[at]; first&hasView == 0 {
			batch[n], at = visit{object: first}, at+1
		} else {
			batch[n], at = visit{first &^ hasView, words[at+1], words[at+2]}, at+visitWords
		}
	}
	q.read = at
	return batch[:n]
}
