package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestProfileAgreesWithTheRuntime(t *testing.T) {
	if testing.Short() {
		t.Skip("records every allocation of a large parse")
	}
	var report strings.Builder
	if err := run(&report, "net/http", 1, 10); err != nil {
		t.Fatal(err)
	}
	_, totals, _ := strings.Cut(report.String(), "\n")
	var got, want [2]float64
	const layout = "The profile has %f bytes in %f objects.\nThe runtime has %f bytes in %f objects."
	if _, err := fmt.Sscanf(totals, layout, &got[0], &got[1], &want[0], &want[1]); err != nil {
		t.Fatalf("%v in\n%s", err, &report)
	}
	for i := range got {
		if math.Abs(got[i]-want[i]) > want[i]/100 {
			t.Errorf("the profile has %.0f, the runtime %.0f", got[i], want[i])
		}
	}
	if !strings.Contains(report.String(), "go/parser.(*parser).parseIdent") {
		t.Errorf("parseIdent is not among the top functions:\n%s", &report)
	}
}
