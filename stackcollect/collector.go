package stackcollect

import (
	"sync"
	"sync/atomic"
)

// DefaultMaxStacks is the cap of a [Collector] that sets none.
const DefaultMaxStacks = 1 << 18

const shardCount = 64

// Collector counts allocations and frees by stack. It is safe for concurrent
// use, and its zero value is ready. Set its fields before the first call.
//
// Stacks are spread over locked shards by their xxhash, and compared in full,
// so two stacks with one hash stay apart. Counting a known stack allocates
// nothing. Past MaxStacks, new stacks share one overflow entry, so memory is
// bounded and totals stay true.
type Collector struct {
	// MaxStacks caps the distinct entries; 0 means [DefaultMaxStacks].
	MaxStacks int
	// Rate is the mean bytes between the calls of Alloc, for a caller that
	// samples; 0 or 1 means that it reports every allocation.
	Rate int

	stacks  atomic.Int64
	stripes atomic.Pointer[stripes]
	_       [64]byte
	shards  [shardCount]shard
}

// StackID names an entry of the [Collector] that returned it, until Clear.
// The zero StackID names none.
type StackID struct{ record *record }

type shard struct {
	mu       sync.Mutex
	lookup   lookup
	records  []*record
	overflow *record  // once there is one
	_        [64]byte // keeps the locks on separate cache lines
}

// record is an entry. Only its figures change, under its shard's lock.
type record struct {
	site  Site
	hash  uint64
	shard *shard

	sum      Sum
	weighted *weighted // from Alloc and Free, if Rate is above 1
}

// Alloc counts one allocation, and returns the id to pass to Free.
// It does not keep stack.
func (c *Collector) Alloc(stack []uintptr, tag string, size int) StackID {
	return c.alloc(&Site{Stack: stack, Tag: tag}, int64(max(size, 0)))
}

// AllocAt is like Alloc for a caller that knows more than stack and tag.
func (c *Collector) AllocAt(site Site, size int) StackID {
	return c.alloc(&site, int64(max(size, 0)))
}

func (c *Collector) alloc(site *Site, size int64) StackID {
	hash := site.hash()
	if c.Rate > 1 {
		r := c.lock(site, hash)
		if r.weighted == nil {
			r.weighted = new(weighted)
		}
		r.weighted.alloc(size, c.Rate)
		r.shard.mu.Unlock()
		return StackID{r}
	}
	s := c.lockStripe()
	cell := s.find(site, hash)
	if cell == nil {
		r := c.lock(site, hash)
		r.shard.mu.Unlock()
		cell = s.admit(r)
	}
	cell.Allocs++
	cell.AllocBytes += size
	id := StackID{cell.record}
	s.mu.Unlock()
	return id
}

// Free counts the end of an allocation. It ignores an id from before Clear.
func (c *Collector) Free(id StackID, size int) {
	r, freed := id.record, Stats{Frees: 1, FreeBytes: int64(max(size, 0))}
	if r == nil || r.shard != &c.shards[r.hash%shardCount] {
		return
	}
	if c.Rate <= 1 && c.countInStripe(r, freed) {
		return
	}
	// After Clear, nothing reads r any more.
	r.shard.mu.Lock()
	if r.weighted != nil {
		r.weighted.changeLive(freed.FreeBytes, c.Rate, -1)
	} else {
		r.sum.Stats.Add(freed)
	}
	r.shard.mu.Unlock()
}

// Add adds figures that are already scaled, such as [Observed.Estimate] gives.
// An entry never shows more freed than allocated.
func (c *Collector) Add(site Site, sum Sum) {
	r := c.lock(&site, site.hash())
	r.sum.Add(sum)
	r.shard.mu.Unlock()
}

// Clear forgets every stack.
func (c *Collector) Clear() {
	// With the stripes locked, none can take up a record that is about to go.
	stripes := c.ensureStripes().all
	for i := range stripes {
		stripes[i].mu.Lock()
		defer stripes[i].mu.Unlock()
		clear(stripes[i].cells[:])
	}
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		stacks := len(s.records)
		if s.overflow != nil {
			stacks--
		}
		c.stacks.Add(-int64(stacks))
		s.lookup, s.records, s.overflow = nil, nil, nil
		s.mu.Unlock()
	}
}

// lock finds or makes the site's record, and returns with its shard locked.
func (c *Collector) lock(site *Site, hash uint64) *record {
	s := &c.shards[hash%shardCount]
	s.mu.Lock()
	if r := s.lookup.find(site, hash); r != nil {
		return r
	}
	return s.insert(site, hash, !site.Overflow && c.reserveStack())
}

func (c *Collector) reserveStack() bool {
	limit := int64(c.MaxStacks)
	if limit <= 0 {
		limit = DefaultMaxStacks
	}
	for {
		n := c.stacks.Load()
		if n >= limit {
			return false
		}
		if c.stacks.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (s *shard) insert(site *Site, hash uint64, hasRoom bool) *record {
	if !hasRoom {
		if s.overflow == nil {
			s.overflow = s.newRecord(Site{Overflow: true}, hash)
		}
		return s.overflow
	}
	r := s.newRecord(site.clone(), hash)
	s.lookup = s.lookup.withRoomFor(len(s.records))
	s.lookup.put(slot{hash, r})
	return r
}

func (s *shard) newRecord(site Site, hash uint64) *record {
	r := &record{site: site, hash: hash, shard: s}
	s.records = append(s.records, r)
	return r
}
