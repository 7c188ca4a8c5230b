//go:build !cgo

package main

func handOver(*parcel) {}
