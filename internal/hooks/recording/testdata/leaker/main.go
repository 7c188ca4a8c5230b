// Command leaker knows nothing of allocprof. It prints "ready", and then obeys
// each line of its input, and prints "done".
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strings"
)

type page struct {
	next *page
	text [1000]byte
}

var pages *page

//go:noinline
func leak(n int) {
	for range n {
		pages = &page{next: pages}
	}
}

func main() {
	leak(1000)
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("done") {
		switch command, argument, _ := strings.Cut(input.Text(), " "); command {
		case "leak":
			leak(40_000)
			runtime.GC()
		case "chdir":
			if err := os.Chdir(argument); err != nil {
				panic(err)
			}
		case "deadlock":
			select {}
		}
	}
}
