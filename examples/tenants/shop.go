package main

import (
	"fmt"
	"net/http"
	"sync"

	"github.com/allocprof/allocprof/sampler"
)

type Order struct {
	previous *Order
	receipt  []byte
	Lines    [60]int64
}

// shop keeps every tenant's orders in memory.
type shop struct {
	mu     sync.Mutex
	latest map[string]*Order
}

func (s *shop) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{tenant}/orders", byTenant(s.placeOrders))
	mux.HandleFunc("POST /{tenant}/export", byTenant(s.export))
	return mux
}

// byTenant is all that the service does for the profiler.
func byTenant(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sampler.Scope(r.PathValue("tenant"), func() { next(w, r) })
	}
}

func (s *shop) placeOrders(_ http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tenant := r.PathValue("tenant")
	for range 100 {
		s.latest[tenant] = &Order{previous: s.latest[tenant], receipt: make([]byte, 1536)}
	}
}

// export renders every order before it sends any: a spike that ends with the request.
func (s *shop) export(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var pages [][]byte
	for order := s.latest[r.PathValue("tenant")]; order != nil; order = order.previous {
		pages = append(pages, renderPage(order))
	}
	fmt.Fprintln(w, len(pages), "pages")
}

func renderPage(order *Order) []byte {
	page := make([]byte, 64<<10)
	copy(page, order.receipt)
	return page
}
