package stackcollect

import (
	"bytes"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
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

	stacks atomic.Int64
	shards [shardCount]shard
}

// Site is what makes one entry distinct from another.
type Site struct {
	Stack     []uintptr // leaf first, as from runtime.Callers
	Type, Tag string
	Labels    map[string]string

	Truncated, OffHeap bool
	Overflow           bool // count in the overflow entry, whatever the rest says
}

// StackID names an entry of the [Collector] that returned it, until Clear.
// The zero StackID names none.
type StackID struct {
	generation uint64
	shard      uint32
	position   uint32 // index in the shard's records, plus 1
}

type shard struct {
	mu         sync.Mutex
	generation uint64
	index      index
	records    []*record
	overflow   *record  // once there is one
	_          [64]byte // keeps the locks on separate cache lines
}

type record struct {
	site     Site
	position uint32
	exact    Stats    // from Alloc and Free at rate 1
	weighted weighted // from them at other rates
	sum      Sum      // from Add
}

// Alloc counts one allocation, and returns the id to pass to Free.
// It does not keep stack.
func (c *Collector) Alloc(stack []uintptr, tag string, size int) StackID {
	return c.AllocAt(Site{Stack: stack, Tag: tag}, size)
}

// AllocAt is like Alloc for a caller that knows more than stack and tag.
func (c *Collector) AllocAt(site Site, size int) StackID {
	s, r, id := c.lock(&site, site.hash())
	r.alloc(int64(max(size, 0)), c.Rate)
	s.mu.Unlock()
	return id
}

// Free counts the end of an allocation. It ignores an id from before Clear.
func (c *Collector) Free(id StackID, size int) {
	s := &c.shards[id.shard]
	s.mu.Lock()
	if id.generation == s.generation && id.position > 0 && int(id.position) <= len(s.records) {
		s.records[id.position-1].free(int64(max(size, 0)), c.Rate)
	}
	s.mu.Unlock()
}

// Add adds figures that are already scaled, such as [Observed.Estimate] gives.
func (c *Collector) Add(site Site, sum Sum) {
	s, r, _ := c.lock(&site, site.hash())
	r.sum.add(&sum, 1)
	s.mu.Unlock()
}

// Clear forgets every stack.
func (c *Collector) Clear() {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		stacks := len(s.records)
		if s.overflow != nil {
			stacks--
		}
		c.stacks.Add(-int64(stacks))
		s.generation++
		s.index, s.records, s.overflow = nil, nil, nil
		s.mu.Unlock()
	}
}

// lock finds or makes the site's record, and returns with its shard locked.
func (c *Collector) lock(site *Site, hash uint64) (*shard, *record, StackID) {
	s := &c.shards[hash%shardCount]
	s.mu.Lock()
	r := s.index.find(site, hash)
	if r == nil {
		r = s.insert(site, hash, !site.Overflow && c.reserveStack())
	}
	return s, r, StackID{generation: s.generation, shard: uint32(hash % shardCount), position: r.position}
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
			s.overflow = s.newRecord(Site{Overflow: true})
		}
		return s.overflow
	}
	r := s.newRecord(site.clone())
	s.index = s.index.withRoomFor(len(s.records))
	s.index.put(slot{hash, r})
	return r
}

func (s *shard) newRecord(site Site) *record {
	r := &record{site: site, position: uint32(len(s.records) + 1)}
	s.records = append(s.records, r)
	return r
}

// clone copies even the strings: if it kept any pointer of the caller's, the
// compiler would move the caller's stack buffer to the heap.
func (site *Site) clone() Site {
	kept := Site{
		Stack:     make([]uintptr, len(site.Stack)),
		Type:      strings.Clone(site.Type),
		Tag:       strings.Clone(site.Tag),
		Truncated: site.Truncated,
		OffHeap:   site.OffHeap,
	}
	copy(kept.Stack, site.Stack)
	if len(site.Labels) > 0 {
		kept.Labels = make(map[string]string, len(site.Labels))
		for name, value := range site.Labels {
			kept.Labels[strings.Clone(name)] = strings.Clone(value)
		}
	}
	return kept
}

func (site *Site) stackBytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(site.Stack))), len(site.Stack)*int(unsafe.Sizeof(uintptr(0))))
}

func (site *Site) hash() uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := xxhash.Sum64(site.stackBytes())
	if site.Tag != "" {
		hash = hash*odd ^ xxhash.Sum64String(site.Tag)
	}
	if site.Type != "" {
		hash = hash*odd ^ xxhash.Sum64String(site.Type)
	}
	if len(site.Labels) > 0 {
		for name, value := range site.Labels {
			hash += xxhash.Sum64String(name)*odd ^ xxhash.Sum64String(value)
		}
	}
	return hash
}

func (site *Site) equal(other *Site) bool {
	return site.Truncated == other.Truncated && site.OffHeap == other.OffHeap && site.Overflow == other.Overflow &&
		site.Tag == other.Tag && site.Type == other.Type && bytes.Equal(site.stackBytes(), other.stackBytes()) &&
		(len(site.Labels)+len(other.Labels) == 0 || maps.Equal(site.Labels, other.Labels))
}
