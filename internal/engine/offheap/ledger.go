package offheap

import (
	"sync"
	"sync/atomic"

	"github.com/allocprof/allocprof/stackcollect"
)

const (
	// maxBlocks caps the live sampled blocks that a window follows.
	maxBlocks = 1 << 21

	filterSlots = 1 << 15
	shardCount  = 256
)

// ledger holds a window's sampled blocks. They are split by a hash
// of the address, so goroutines rarely meet, even when they share one stack.
type ledger struct {
	// filter counts the live blocks by hash. Most calls are for blocks that
	// were not sampled, and end at a zero here without writing to anything.
	filter    [filterSlots]atomic.Int32
	shards    [shardCount]shard
	collector stackcollect.Collector

	blocksPerShard int
}

type shard struct {
	mu         sync.Mutex
	live       map[uintptr]block
	unfollowed int64
	_          [40]byte // fills the cache line
}

type block struct {
	id   stackcollect.StackID
	size int
}

func newLedger(rate, maxStacks, maxBlocks int) *ledger {
	l := &ledger{blocksPerShard: maxBlocks / shardCount}
	l.collector.Rate, l.collector.MaxStacks = rate, maxStacks
	return l
}

// slotOf mixes well, since addresses are aligned and evenly spaced.
func slotOf(addr uintptr) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := uint64(addr) * odd
	return (hash ^ hash>>32) * odd >> 32 % filterSlots
}

func (l *ledger) alloc(addr uintptr, size int, site *stackcollect.Site) {
	slot := slotOf(addr)
	s := &l.shards[slot%shardCount]
	id := l.collector.AllocAt(*site, size)
	s.mu.Lock()
	earlier, reused := s.live[addr]
	switch {
	case reused:
		s.live[addr] = block{id, size}
	case len(s.live) >= l.blocksPerShard:
		s.unfollowed++
	default:
		if s.live == nil {
			s.live = map[uintptr]block{}
		}
		s.live[addr] = block{id, size}
		l.filter[slot].Add(1)
	}
	s.mu.Unlock()
	if reused {
		l.collector.Free(earlier.id, earlier.size)
	}
}

func (l *ledger) free(addr uintptr) {
	slot := slotOf(addr)
	if l.filter[slot].Load() == 0 {
		return
	}
	s := &l.shards[slot%shardCount]
	s.mu.Lock()
	b, found := s.live[addr]
	if found {
		delete(s.live, addr)
		l.filter[slot].Add(-1)
	}
	s.mu.Unlock()
	if found {
		l.collector.Free(b.id, b.size)
	}
}

// unfollowed returns how many blocks came when there was no room to note them.
func (l *ledger) unfollowed() (blocks int64) {
	for i := range l.shards {
		s := &l.shards[i]
		s.mu.Lock()
		blocks += s.unfollowed
		s.mu.Unlock()
	}
	return blocks
}
