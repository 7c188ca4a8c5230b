package display

import "testing"

func TestMean(t *testing.T) {
	for n, want := range map[float64]string{
		0: "0", 2: "2", 10: "10", 2.5: "2.5", -2.004: "-2", 12.34: "12.3", 99.96: "100", 1234.5: "1,235", 0.25: "0.25", 0.003: "0.003", 1e-7: "0.0000001",
	} {
		if got := Mean(n); got != want {
			t.Errorf("Mean(%v) = %s, want %s", n, got, want)
		}
	}
	if got := MeanBytes(0.5) + ", " + MeanBytes(1536.2); got != "0.5 B, 1.50 KiB" {
		t.Error(got)
	}
}
