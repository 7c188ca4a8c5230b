package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestLeakComesFirst(t *testing.T) {
	var report strings.Builder
	if err := run(&report); err != nil {
		t.Fatal(err)
	}
	// 10,240,000 bytes leak, and one sigma is 192,000: 9 to 11 million is over 6.
	want := regexp.MustCompile(`STACK #1: .*\tFrees: 0\tCurrentSize: (9|10|11)\d{6}\t.*\n.*\.remember\b.*\n.*\.serve\b`)
	if !want.MatchString(report.String()) {
		t.Errorf("no match for %s in\n%s", want, &report)
	}
}
