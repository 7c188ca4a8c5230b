package graphfile

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestChecksumIsFletchersHoweverItIsFed(t *testing.T) {
	random := make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for _, data := range [][]byte{random, bytes.Repeat([]byte{0xff}, 10_000)} {
		var got, want GraphChecksum
		for _, b := range data {
			want.Low += uint32(b)
			want.High += want.Low
		}
		for n := 0; len(data) > 0; n = min(n+1, len(data)) {
			got.Add(data[:n])
			data = data[n:]
		}
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
