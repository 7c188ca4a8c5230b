package heapgraph

type bitset []uint64

func newBitset(n int) bitset { return make(bitset, n/64+1) }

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
