package main

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"
)

// Order is what a customer posts.
type Order struct {
	ID       string
	Customer string
	Items    []Item
}

// unconfirmed has the orders that wait for their payment.
var unconfirmed = struct {
	sync.Mutex
	orders map[string]*Order
}{orders: map[string]*Order{}}

// catalog is large, and no leak.
var catalog []string

func newShop() http.Handler {
	for range 30_000 {
		catalog = append(catalog, string(make([]byte, 256)))
	}
	return http.HandlerFunc(serveOrder)
}

func serveOrder(w http.ResponseWriter, r *http.Request) {
	body, order, err := decode(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	unconfirmed.Lock()
	unconfirmed.orders[order.ID] = order
	unconfirmed.Unlock()

	receipt := make(chan int)
	go sendReceipt(body, receipt)
	if order.Customer == "guest" {
		return // a bug: nobody takes the receipt
	}
	<-receipt
	if order.Customer == "declined" {
		http.Error(w, "payment declined", http.StatusPaymentRequired)
		return // a bug: the order is never deleted
	}
	unconfirmed.Lock()
	delete(unconfirmed.orders, order.ID)
	unconfirmed.Unlock()
}

// decode allocates nearly all that leaks, and has no bug.
func decode(r *http.Request) (body []byte, order *Order, err error) {
	if body, err = io.ReadAll(r.Body); err == nil {
		err = json.Unmarshal(body, &order)
	}
	if err == nil && order == nil {
		err = io.ErrUnexpectedEOF
	}
	return body, order, err
}

func sendReceipt(body []byte, sent chan<- int) {
	sent <- len(body)
	_, _ = io.Discard.Write(body)
}
