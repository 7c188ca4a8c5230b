package main

import (
	"bytes"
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
	deferred := make(chan bool)
	go work(deferred)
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
	awaitBlocked("[select (no cases)", 1)
}

//go:noinline
func recycle(b *bytes.Buffer) { buffers.Put(b) }

//go:noinline
func remind(about *parcel) { time.AfterFunc(time.Hour, func() { clear(about.contents) }) }

func work(deferred chan<- bool) {
	for range count {
		lease := newParcel()
		defer func() { clear(lease.contents) }() // mark: defer
	}
	close(deferred)
	select {} // mark: work
}
