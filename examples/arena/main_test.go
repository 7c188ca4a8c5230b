//go:build unix

package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestBlocksAreReportedByTag(t *testing.T) {
	var report strings.Builder
	if err := run(&report); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`STACK #1: cache\tAllocs: 100\tFrees: 40\tCurrentSize: 1966080\t.*off-heap.*\n.*\(\*arena\)\.alloc.*\n.*fillCache`,
		`STACK #2: memtable\tAllocs: 16\tFrees: 0\tCurrentSize: 524288\t.*off-heap.*\n.*\(\*arena\)\.alloc.*\n.*growMemtable`,
	} {
		if !regexp.MustCompile(want).MatchString(report.String()) {
			t.Errorf("no match for %s in\n%s", want, &report)
		}
	}
}
