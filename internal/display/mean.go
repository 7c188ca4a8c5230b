package display

import (
	"math"
	"strconv"
	"strings"
)

// Mean returns a count that need not be whole, such as "1,024", "2.5" or "0.003".
// Only 0 is shown as 0.
func Mean(n float64) string {
	decimals := 2
	switch size := math.Abs(n); {
	case size >= 99.95 || size == 0:
		return Count(int64(math.Round(n)))
	case size >= 10:
		decimals = 1
	case size < 0.01:
		decimals = int(math.Ceil(-math.Log10(size)))
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(n, 'f', decimals, 64), "0"), ".")
}

// MeanBytes is [Bytes] for a size that need not be whole.
func MeanBytes(n float64) string {
	if math.Abs(n) >= 99.95 {
		return Bytes(int64(math.Round(n)))
	}
	return Mean(n) + " B"
}
