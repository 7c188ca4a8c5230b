//go:build withc

package main

// int plain_c_function(int n) { return n + 1; }
import "C"

var _ = C.plain_c_function(1)
