package main

import (
	"strings"
	"testing"
)

func TestCSV(t *testing.T) {
	thumbnails, current = [100][]byte{}, nil
	var report strings.Builder
	if err := run(&report); err != nil {
		t.Fatal(err)
	}
	got := strings.ReplaceAll(report.String(), "github.com/allocprof/allocprof/examples/dumper.", "")
	if want := "function,allocs,frees,live_bytes\nshrink,100,0,102400\ndecode,100,99,32768\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
