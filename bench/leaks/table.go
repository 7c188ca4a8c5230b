package main

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

type testCase struct {
	name    string
	options []alloctest.Option
	// setUp returns the function to check, with fresh state.
	setUp func(*env) func()
}

// env lets a case release what it leaked, so that rounds do not add up.
type env struct {
	ctx      context.Context // cancelled at the end
	cleanups []func()
}

func newEnv() *env {
	ctx, cancel := context.WithCancel(context.Background())
	return &env{ctx: ctx, cleanups: []func(){cancel}}
}

func (e *env) end() {
	for _, cleanup := range e.cleanups {
		cleanup()
	}
}

func (e *env) atEnd(f func()) { e.cleanups = append(e.cleanups, f) }

var addressRanges atomic.Uintptr

// addresses returns the start of a made-up range that no running case shares.
func (*env) addresses() uintptr { return (1 + addressRanges.Add(1)%255) << 23 }

// recorder stands in for a test, to catch the failure.
type recorder struct {
	testing.TB
	name, failure string
}

func (r *recorder) Helper()                           {}
func (r *recorder) Name() string                      { return r.name }
func (r *recorder) Errorf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

type outcome struct {
	failure string // NoLeak's message, if it failed
	wrong   string // what is wrong with that verdict, if anything
	took    time.Duration
}

func (c testCase) run(leaky bool) outcome {
	e := newEnv()
	defer e.end()
	f, t, began := c.setUp(e), &recorder{name: c.name}, time.Now()
	alloctest.NoLeak(t, f, c.options...)
	o := outcome{failure: t.failure, took: time.Since(began)}
	switch {
	case !leaky && o.failure != "":
		o.wrong = "false alarm"
	case leaky && o.failure == "":
		o.wrong = "miss"
	case leaky && !strings.Contains(o.failure, c.blamedLine()+"\n"):
		o.wrong = "does not name " + c.blamedLine()
	}
	return o
}

//go:embed leaks.go
var leaksSource string

func (c testCase) blamedLine() string {
	before, after, _ := strings.Cut(leaksSource, strconv.Quote(c.name))
	inCase, _, _ := strings.Cut(after, "// blame")
	return fmt.Sprintf("leaks.go:%d", 1+strings.Count(before+inCase, "\n"))
}

// occupyCore computes, and makes a little garbage, until stop is called.
func occupyCore() (stop func()) {
	var stopped atomic.Bool
	go func() {
		for x := uint64(1); !stopped.Load(); {
			for range 20_000 {
				x = x*6364136223846793005 + 1442695040888963407
			}
			escape(make([]byte, 32+x>>56))
		}
	}()
	return func() { stopped.Store(true) }
}
