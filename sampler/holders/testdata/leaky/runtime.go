package main

import (
	"bytes"
	"context"
	"runtime"
	"sync"
	"time"
	"weak"
)

type engine struct {
	code  []byte
	parts []*part
}

type part struct{ of *engine }

type ghost struct{ _ [size]byte }

var (
	buffers    sync.Pool
	weaklyHeld []weak.Pointer[ghost]
)

func leakThroughRuntime() {
	deferred, started := make(chan bool), make(chan bool)
	go work(deferred)
	go supervise(started)
	go tick()
	for range count {
		e := &engine{code: payload()}
		e.parts = append(e.parts, &part{e})
		runtime.SetFinalizer(e, func(*engine) {})
		recycle(bytes.NewBuffer(payload()[:0]))
		remind(newParcel())
		handOver(newParcel())
		weaklyHeld = append(weaklyHeld, weak.Make(new(ghost)))
	}
	<-deferred
	<-started
	awaitBlocked("[select (no cases)", 1)
	awaitBlocked("[sleep", 1)
	awaitBlocked("[chan receive", count+1)
}

//go:noinline
func recycle(b *bytes.Buffer) { buffers.Put(b) }

//go:noinline
func remind(about *parcel) {
	time.AfterFunc(time.Hour, func() { clear(about.contents) }) // mark: remind
}

// A ticker leads to the runtime's processor, and that to every other timer.
func tick() {
	for range time.Tick(time.Hour) { // mark: tick
	}
}

type schedule struct{ ctx context.Context }

// The deferred call has the shorter path to the context, but it has no name.
func supervise(started chan<- bool) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	jobs := newSchedule(ctx)
	for range count {
		_, cancel := context.WithCancel(context.WithValue(jobs.ctx, contextKey{}, newParcel()))
		_ = cancel
	}
	close(started)
	for time.Now().Year() > 0 {
		time.Sleep(time.Hour) // mark: supervise
		_ = jobs.ctx.Err()
	}
}

//go:noinline
func newSchedule(ctx context.Context) *schedule { return &schedule{ctx} }

func work(deferred chan<- bool) {
	for range count {
		lease := newParcel()
		defer func() { clear(lease.contents) }() // mark: defer
	}
	close(deferred)
	select {} // mark: work
}
