// A small LFU cache, of which one key is read all the time.
package main

import (
	"time"

	"github.com/bluele/gcache"

	"hunt/load"
)

var settings = gcache.New(10).LFU().Build()

func main() {
	load.Check(settings.Set("colour", "green"))
	load.Run(10*time.Millisecond, func(int) {
		for range 60 {
			_, err := settings.Get("colour")
			load.Check(err)
		}
	})
}
