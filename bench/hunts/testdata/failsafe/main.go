// Calls with a timeout, which all succeed, under a context that lasts as long as the program.
package main

import (
	"context"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/timeout"

	"hunt/load"
)

func main() {
	running, stop := context.WithCancel(context.Background())
	defer stop()
	calls := failsafe.With(timeout.New[any](time.Minute)).WithContext(running)
	load.Run(10*time.Millisecond, func(int) {
		for range 60 {
			load.Check(calls.Run(func() error { return nil }))
		}
	})
}
