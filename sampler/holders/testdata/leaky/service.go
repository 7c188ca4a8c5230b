package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/allocprof/allocprof/sampler"
)

type invoice struct {
	Number string
	Lines  []struct{ Text string }
}

type expiring struct {
	mu    sync.Mutex
	items map[string]struct {
		value    any
		deadline int64
	}
}

type counterVec struct{ *series }

type series struct {
	byHash map[uint64][]labelled
}

type labelled struct {
	labels []string
	value  *float64
}

type connection struct{ reader *bufio.Reader }

type contextKey struct{}

type statement struct{ verb, table string }

var (
	cache    *expiring
	ledger   = map[string]*invoice{}
	sessions = map[string]bool{}
	history  []statement
	requests = &counterVec{&series{byHash: map[uint64][]labelled{}}}
	base, _  = context.WithCancel(context.Background())
	document = []byte(`{"Lines": [{"Text": "` + strings.Repeat("x", size) + `"}]}`)
)

//go:noinline
func parse(number int) *invoice {
	in := &invoice{Number: fmt.Sprint("invoice ", number)}
	_ = json.Unmarshal(document, in) // mark: parse
	return in
}

func serve() {
	cache = &expiring{items: map[string]struct {
		value    any
		deadline int64
	}{}}
	var blocked sync.WaitGroup
	for i := range count {
		sampler.Scope("billing", func() { record(parse(i), i%4 == 0) })
		logIn(i)
		remember()
		notify(&blocked)
		stream(&blocked)
		startJob(i)
		measure(i)
	}
	blocked.Wait()
	awaitBlocked("[chan send", count)
	awaitBlocked("[chan receive", count)
}

func awaitBlocked(status string, n int) {
	for stacks := make([]byte, 1<<20); strings.Count(string(stacks[:runtime.Stack(stacks, true)]), status) < n; {
		runtime.Gosched()
	}
}

//go:noinline
func record(in *invoice, cached bool) {
	ledger[in.Number] = in
	if cached {
		item := cache.items[in.Number]
		item.value = in
		cache.items[in.Number] = item
	}
}

//go:noinline
func logIn(user int) {
	body := fmt.Sprintf("%024d%*s", user, size-24, "")
	sessions[body[:24]] = true
}

//go:noinline
func remember() {
	history = append(history, statement{strings.Repeat("v", size)[:6], strings.Repeat("t", size)[:8]})
}

func notify(blocked *sync.WaitGroup) {
	body, done := payload(), make(chan bool)
	blocked.Add(1)
	go func() { // mark: notifier
		blocked.Done()
		done <- true // mark: notify
		_, _ = io.Discard.Write(body)
	}()
}

func stream(blocked *sync.WaitGroup) {
	blocked.Add(1)
	go pump(&connection{bufio.NewReaderSize(nil, size)}, make(chan []byte), blocked) // mark: streamer
}

//go:noinline
func pump(conn *connection, out chan []byte, blocked *sync.WaitGroup) {
	blocked.Done()
	for message := range out { // mark: stream
		_, _ = conn.reader.Read(message)
	}
}

//go:noinline
func startJob(number int) {
	_, cancel := context.WithCancel(context.WithValue(base, contextKey{}, parse(number)))
	_ = cancel
}

//go:noinline
func measure(path int) { requests.with(uint64(path), string(payload())) }

//go:noinline
func (s *series) with(hash uint64, label string) {
	s.byHash[hash] = append(s.byHash[hash], labelled{[]string{label}, new(float64)})
}
