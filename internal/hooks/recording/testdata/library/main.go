// Command library is built as a shared library, for a C program to call.
package main

import "C"

type page struct {
	next *page
	text [1000]byte
}

var pages *page

//export Fill
func Fill() {
	for range 100 {
		pages = &page{next: pages}
	}
}

func main() {}
