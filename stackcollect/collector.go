package stackcollect

import (
	"sync/atomic"

	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/stacktable"
)

// DefaultMaxStacks is the cap of a [Collector] that sets none.
const DefaultMaxStacks = 1 << 18

// Collector counts allocations and frees by stack. It is safe for concurrent
// use, and its zero value is ready. Set its fields before the first call.
//
// It has the table that sessions have: stacks are spread over locked shards by
// their xxhash, and compared in full. Counting a known stack allocates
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
	table   stacktable.Table[uintptr, *record]
	// overflows has a record for each shard, under its lock, once it needs one.
	overflows [stacktable.Shards]*record
}

// StackID names an entry of the [Collector] that returned it, until Clear.
// The zero StackID names none.
type StackID struct{ record *record }

// Alloc counts one allocation, and returns the id to pass to Free.
// It does not keep stack.
func (c *Collector) Alloc(stack []uintptr, tag string, size int) StackID {
	return c.alloc(key{Stack: stack, Attributes: &model.Attributes{Tag: tag}}, int64(max(size, 0)))
}

// AllocAt is like Alloc for a caller that knows more than stack and tag.
func (c *Collector) AllocAt(site Site, size int) StackID {
	attributes := site.attributes()
	return c.alloc(key{Stack: site.Stack, Attributes: &attributes}, int64(max(size, 0)))
}

func (c *Collector) alloc(k key, size int64) StackID {
	hash := k.Hash()
	if c.Rate > 1 {
		r := c.lock(k, hash)
		if r.weighted == nil {
			r.weighted = new(weighted)
		}
		r.weighted.alloc(size, c.Rate)
		r.shard.Unlock()
		return StackID{r}
	}
	s := c.lockStripe()
	cell := s.find(k, hash)
	if cell == nil {
		// This one is counted in the record, so that a reader never finds that empty.
		r := c.lock(k, hash)
		r.sum.Stats.Add(Stats{Allocs: 1, AllocBytes: size})
		r.shard.Unlock()
		cell = s.admit(r)
	} else {
		cell.Allocs++
		cell.AllocBytes += size
	}
	id := StackID{cell.record}
	s.mu.Unlock()
	return id
}

// Free counts the end of an allocation. It ignores an id from before Clear.
func (c *Collector) Free(id StackID, size int) {
	r, freed := id.record, Stats{Frees: 1, FreeBytes: int64(max(size, 0))}
	if r == nil || r.shard != c.table.Shard(r.hash) {
		return
	}
	if c.Rate <= 1 && c.countInStripe(r, freed) {
		return
	}
	// After Clear, nothing reads r any more.
	r.shard.Lock()
	if r.weighted != nil {
		r.weighted.changeLive(freed.FreeBytes, c.Rate, -1)
	} else {
		r.sum.Stats.Add(freed)
	}
	r.shard.Unlock()
}

// Add adds figures that are already scaled, such as [Observed.Estimate] gives.
// An entry never shows more freed than allocated.
func (c *Collector) Add(site Site, sum Sum) {
	attributes := site.attributes()
	k := key{Stack: site.Stack, Attributes: &attributes}
	r := c.lock(k, k.Hash())
	r.sum.Add(sum)
	r.shard.Unlock()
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
	for i := range uint64(stacktable.Shards) {
		shard := c.table.Shard(i)
		shard.Lock()
		c.stacks.Add(-int64(shard.Clear()))
		c.overflows[i] = nil
		shard.Unlock()
	}
}

// lock finds or makes the key's record, and returns with its shard locked.
func (c *Collector) lock(k key, hash uint64) *record {
	shard := c.table.Shard(hash)
	shard.Lock()
	r, found := shard.Find(k, hash, (*record).key)
	if found {
		return r
	}
	if !k.Attributes.Overflow && c.reserveStack() {
		r = newRecord(k, hash, shard)
		shard.Insert(hash, r)
		return r
	}
	overflow := &c.overflows[hash%stacktable.Shards]
	if *overflow == nil {
		*overflow = newRecord(key{Attributes: &model.Attributes{Overflow: true}}, hash, shard)
	}
	return *overflow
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
