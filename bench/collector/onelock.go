package main

import (
	"math/rand/v2"
	"runtime"
	"sync"

	"github.com/allocprof/allocprof/stackcollect"
)

// oneLock is the obvious design, written to be as fast as it can be: one mutex
// and a map, with stacks unwound outside the lock.
type oneLock struct {
	mu     sync.Mutex
	stacks map[stackKey]*stackcollect.Stats

	rate, countdown int
	live            map[uintptr]liveBlock
}

type stackKey struct {
	stack [32]uintptr
	tag   string
}

type liveBlock struct {
	stats *stackcollect.Stats
	size  int
}

func newOneLock(rate int) *oneLock {
	return &oneLock{rate: rate, stacks: map[stackKey]*stackcollect.Stats{}, live: map[uintptr]liveBlock{}}
}

func (l *oneLock) alloc(stack []uintptr, tag string, size int) *stackcollect.Stats {
	key := stackKey{tag: tag}
	copy(key.stack[:], stack)
	l.mu.Lock()
	stats := l.count(&key, size)
	l.mu.Unlock()
	return stats
}

func (l *oneLock) count(key *stackKey, size int) *stackcollect.Stats {
	stats := l.stacks[*key]
	if stats == nil {
		stats = new(stackcollect.Stats)
		l.stacks[*key] = stats
	}
	stats.Allocs++
	stats.AllocBytes += int64(size)
	return stats
}

func (l *oneLock) recordAlloc(addr uintptr, size int) {
	if l.rate > 1 && !l.sampled(size) {
		return
	}
	var key stackKey
	runtime.Callers(2, key.stack[:])
	l.mu.Lock()
	l.live[addr] = liveBlock{l.count(&key, size), size}
	l.mu.Unlock()
}

func (l *oneLock) sampled(size int) bool {
	l.mu.Lock()
	l.countdown -= size
	due := l.countdown < 0
	if due {
		l.countdown = int(rand.ExpFloat64() * float64(l.rate))
	}
	l.mu.Unlock()
	return due
}

func (l *oneLock) recordFree(addr uintptr) {
	l.mu.Lock()
	if block, ok := l.live[addr]; ok {
		delete(l.live, addr)
		block.stats.Frees++
		block.stats.FreeBytes += int64(block.size)
	}
	l.mu.Unlock()
}
