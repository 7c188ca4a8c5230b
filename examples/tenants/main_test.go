package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/sampler"
)

func TestReport(t *testing.T) {
	var report strings.Builder
	if err := run(&report); err != nil {
		t.Fatal(err)
	}
	// An order and its receipt are 2 KiB. The last digits are left open for the
	// little that the map and the server keep.
	wants := []string{
		`7\.8\d MiB .* acme\n *1\.9\d MiB .* globex\n *10\d\d KiB .* initech\n`,
		`8\.0\d MiB .* \[\]byte\n *2\.69 MiB .* 5,500 +main\.Order\n`,
		`Run this with allochook`,
	}
	if sampler.Hooked() {
		wants[2] = `At the peak, globex held [1-6]\d MiB of \[\]byte, of which 0 bytes are left:\n.*\.renderPage\t.*\n.*\.export\t`
	}
	for _, want := range wants {
		if !regexp.MustCompile(want).MatchString(report.String()) {
			t.Errorf("no match for %s in\n%s", want, &report)
		}
	}
}
