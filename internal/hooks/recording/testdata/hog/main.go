// Command hog fills its heap, and knows nothing of allocprof. It prints "ready",
// and then ends as its argument says.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
)

type page struct {
	next *page
	text [1000]byte
}

type crumb struct{ left, right *crumb }

var (
	pages  *page
	crumbs [64]*crumb
)

func addPage() { pages = &page{next: pages} } // inlined

//go:noinline
func fill(n int) {
	for range n {
		addPage()
	}
}

// scatter makes new stacks for as long as it is given new paths.
//
//go:noinline
func scatter(path uint32, slot **crumb) {
	switch {
	case path == 0:
		*slot = new(crumb)
	case path&1 == 0:
		scatter(path>>1, slot)
	default:
		scatter(path>>1, slot)
	}
}

func main() {
	pprof.Do(context.Background(), pprof.Labels("tenant", "acme"), func(context.Context) { fill(5000) })
	pages.next.next = nil
	runtime.GC()
	fill(20000)
	fmt.Println("ready")
	switch os.Args[1] {
	case "exit":
		os.Exit(3)
	case "panic":
		panic("as asked")
	case "wait":
		_, _ = io.ReadAll(os.Stdin)
		fill(1)
	case "child":
		child := exec.Command(os.Args[0], "return")
		child.Stderr = os.Stderr
		if err := child.Run(); err != nil {
			panic(err)
		}
	case "churn":
		for worker := range 4 {
			go func() {
				for path := uint32(worker); ; path += 4 {
					scatter(path%100_000, &crumbs[worker])
				}
			}()
		}
		select {}
	}
}
