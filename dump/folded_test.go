package dump_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func TestFolded(t *testing.T) {
	requireText(t, dumped(t, dump.Folded, profiletest.Shop()), `
(cut);main.parse;main.parse 6144
(overflow) 2048
main.main;main.mapArena 32768
main.main;main.serve;main.newOrder 51200
main.main;main.serve;main.parse;main.parse;main.parse 10240
`)
	requireText(t, dumped(t, dump.Folded, grewAndShrank()), `
main.main;main.grew 3072
main.main;main.shrank -1024
`)
}

func TestFoldedNamesCannotBeMisread(t *testing.T) {
	live := profiletest.Live
	p := profiletest.Of(live(1, "f[struct { a int; b int }]"), live(2, "worker 12"), live(4, "operator new"), live(8, "operator new"), live(16))
	requireText(t, dumped(t, dump.Folded, p), `
(unknown) 16
f[struct { a int, b int }] 1
operator new 12
worker_12 2
`)
}

func TestFoldedKeepsTheTotal(t *testing.T) {
	for seed := range uint64(100) {
		p := profiletest.Random(seed).Top(int(seed%5), stackcollect.InuseSpace)
		var total int64
		for line := range strings.Lines(dumped(t, dump.Folded, p, dump.ByValue(stackcollect.AllocSpace))) {
			value, err := strconv.ParseInt(line[strings.LastIndexByte(line, ' ')+1:len(line)-1], 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			total += value
		}
		if total != p.Total.AllocBytes {
			t.Errorf("seed %d: %d bytes, want %d", seed, total, p.Total.AllocBytes)
		}
	}
}
