//go:build cgo

package main

import "runtime/cgo"

func handOver(p *parcel) { cgo.NewHandle(p) }
