// Command grower has a leak among things that only look like one. It does a round
// of work, and collects, for each line on its standard input.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
)

type (
	Leaked  [1024]byte
	Cached  [1024]byte
	Batched [1024]byte
	Spiked  [1024]byte
)

var (
	leaked  [10 << 10]*Leaked
	cache   [100 << 10]*Cached
	batched []*Batched
	spiked  []*Spiked
)

func main() {
	for i := range cache {
		cache[i] = new(Cached)
	}
	fmt.Println("ready")
	input := bufio.NewScanner(os.Stdin)
	for round := 0; input.Scan(); round++ {
		for i := range len(cache) / 8 {
			cache[(8*i+round)%len(cache)] = new(Cached)
		}
		for i := 0; i < 128 && round >= 4; i++ {
			leaked[128*round+i] = new(Leaked)
		}
		if spiked = nil; round%4 == 0 {
			batched = nil
		}
		for range 4 << 10 {
			if batched = append(batched, new(Batched)); round == 8 {
				spiked = append(spiked, new(Spiked))
			}
		}
		runtime.GC()
	}
}
