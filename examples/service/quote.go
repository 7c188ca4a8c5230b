package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
)

// Quote is the price of a basket.
type Quote struct {
	ID    uint64  `json:"id"`
	Items []*Item `json:"items"`
	Cents int     `json:"cents"`
}

// Item is one line of a Quote.
type Item struct {
	Product  string `json:"product"`
	Quantity int    `json:"quantity"`
	Cents    int    `json:"cents"`
}

// quoter keeps its latest quotes, so the heap has a live part as well as garbage.
type quoter struct {
	issued atomic.Uint64
	recent []atomic.Pointer[Quote]
}

func newQuoter() *quoter { return &quoter{recent: make([]atomic.Pointer[Quote], 20_000)} }

func (q *quoter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	quote := &Quote{ID: q.issued.Add(1)}
	for range 1 + rand.N(24) {
		item := &Item{Product: fmt.Sprintf("product-%08d", rand.N(1_000_000)), Quantity: 1 + rand.N(5), Cents: 100 + rand.N(9900)}
		quote.Items = append(quote.Items, item)
		quote.Cents += item.Quantity * item.Cents
	}
	q.recent[quote.ID%uint64(len(q.recent))].Store(quote)

	body, err := json.Marshal(quote)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}
