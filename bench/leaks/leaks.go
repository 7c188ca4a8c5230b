package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/sampler/alloctest"
)

type record struct {
	next *record
	_    [120]byte
}

// Each failure must name the line that a "blame" comment marks in its case.
var leaks = []testCase{
	{name: "append 1 KiB to a slice", setUp: func(*env) func() {
		var kept [][]byte
		return func() {
			kept = append(kept, make([]byte, 1024)) // blame
		}
	}},
	{name: "append a number to a slice", setUp: func(*env) func() {
		var kept []int
		return func() {
			kept = append(kept, len(kept)) // blame
		}
	}},
	{name: "add a map key", setUp: func(*env) func() {
		seen := map[int]bool{}
		return func() {
			seen[len(seen)] = true // blame
		}
	}},
	{name: "add a sync.Map key", setUp: func(*env) func() {
		var seen sync.Map
		n := 0
		return func() {
			n++
			seen.Store("key"+strconv.Itoa(n), n) // blame
		}
	}},
	{name: "write to a builder", setUp: func(*env) func() {
		var log strings.Builder
		return func() {
			log.WriteString("one more line\n") // blame
		}
	}},
	{name: "keep one object in 50", setUp: func(*env) func() {
		var list *record
		n := 0
		return func() {
			r := &record{next: list} // blame
			if n++; n%50 == 0 {
				list = r
			}
		}
	}},
	{name: "keep 8 bytes", setUp: func(*env) func() {
		kept := make([]*int64, 0, 1<<16)
		return func() {
			kept = append(kept, new(int64)) // blame
		}
	}},
	{name: "keep 1 MiB through a subslice", setUp: func(*env) func() {
		var headers [][]byte
		return func() {
			page := make([]byte, 1<<20) // blame
			headers = append(headers, page[:8])
		}
	}},
	{name: "leak at 64 depths of recursion in turn", options: []alloctest.Option{alloctest.Runs(10)}, setUp: func(*env) func() {
		var list *record
		depth := 0
		return func() {
			depth++
			list = prependAt(depth%64, list) // blame
		}
	}},
	{name: "leak beside a cache that is filling", setUp: func(*env) func() {
		cache, list := newCache(300), (*record)(nil)
		return func() {
			cache.add()
			list = &record{next: list} // blame
		}
	}},
	{name: "leave a timer running", setUp: func(e *env) func() {
		timers := make([]*time.Timer, 0, 1<<16)
		e.atEnd(func() {
			for _, t := range timers {
				t.Stop()
			}
		})
		return func() {
			body := make([]byte, 256) // blame
			timers = append(timers, time.AfterFunc(time.Hour, func() { clear(body) }))
		}
	}},
	{name: "never cancel a context", setUp: func(e *env) func() {
		return func() {
			_, cancel := context.WithCancel(e.ctx) // blame
			_ = cancel
		}
	}},
	{name: "leave a goroutine blocked", setUp: func(e *env) func() {
		return func() {
			result := make(chan []byte)
			go func() { // blame
				select {
				case result <- make([]byte, 512):
				case <-e.ctx.Done():
				}
			}()
		}
	}},
	{name: "leave a goroutine that allocates nothing", setUp: func(e *env) func() {
		done := e.ctx.Done()
		wait := func() { <-done }
		return func() {
			go wait() // blame
		}
	}},
	{name: "start a ticker goroutine", setUp: func(e *env) func() {
		return func() {
			ticker := time.NewTicker(time.Second) // blame
			go func() {
				for {
					select {
					case <-ticker.C:
					case <-e.ctx.Done():
						return
					}
				}
			}()
		}
	}},
	{name: "leak in a goroutine that ends", setUp: func(*env) func() {
		var list *record
		return func() {
			var wg sync.WaitGroup
			wg.Go(func() {
				list = &record{next: list} // blame
			})
			wg.Wait()
		}
	}},
	{name: "leak in an HTTP handler", options: []alloctest.Option{alloctest.Runs(10)}, setUp: func(e *env) func() {
		var mu sync.Mutex
		var sessions [][]byte
		return requester(e, func(http.ResponseWriter, *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			sessions = append(sessions, make([]byte, 2048)) // blame
		})
	}},
	{name: "never free memory outside the heap", setUp: func(e *env) func() {
		address := e.addresses()
		return func() {
			address += 64
			sampler.RecordAlloc(address, 64) // blame
		}
	}},
}

func prependAt(depth int, list *record) *record {
	if depth == 0 {
		return &record{next: list}
	}
	return prependAt(depth-1, list)
}

// requester returns a function that makes one request over a kept-alive
// loopback connection.
func requester(e *env, handler http.HandlerFunc) func() {
	server := httptest.NewServer(handler)
	e.atEnd(server.Close)
	return func() {
		response, err := server.Client().Get(server.URL)
		if err != nil {
			panic(err)
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
	}
}
