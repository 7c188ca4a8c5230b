//go:build cgo

package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestLeakIsFound(t *testing.T) {
	var report strings.Builder
	if err := run(&report); err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`STACK #1: .*\tAllocs: 200\tFrees: 180\tCurrentSize: 1310720\t.*off-heap.*\n.*\.malloc\b.*\n.*\.compress\b`)
	if !want.MatchString(report.String()) {
		t.Errorf("no match for %s in\n%s", want, &report)
	}
}
