package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// placeOrders posts up to 500 orders a second. After five seconds, some of the
// payments begin to be declined.
func placeOrders(ctx context.Context, url string) {
	items := slices.Repeat([]Item{{Product: strings.Repeat("a fine product ", 16), Quantity: 1}}, 40)
	start, tick := time.Now(), time.Tick(2*time.Millisecond)
	for number := 0; ctx.Err() == nil; number++ {
		<-tick
		order := Order{ID: fmt.Sprint("order-", number), Customer: "member", Items: items}
		switch {
		case number%16 == 0:
			order.Customer = "guest"
		case number%3 == 0 && time.Since(start) > 5*time.Second:
			order.Customer = "declined"
		}
		body, _ := json.Marshal(order)
		if response, err := http.Post(url, "application/json", bytes.NewReader(body)); err == nil {
			_ = response.Body.Close()
		}
	}
}
