// Package dumpers times each format on 100,000 stacks, beside the pprof
// library's writer on the same data:
//
//	go test -bench . -benchmem ./bench/dumpers
package dumpers

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
)

func BenchmarkDump(b *testing.B) {
	p := profiletest.Large(100_000)
	var out bytes.Buffer
	run := func(name string, write func() error) {
		b.Run("format="+name, func(b *testing.B) {
			for b.Loop() {
				out.Reset()
				if err := write(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(out.Len()), "file-B")
		})
	}
	for _, format := range []struct {
		name string
		new  func(io.Writer, ...dump.Option) dump.Dumper
	}{
		{"pprof", dump.Pprof}, {"text", dump.Text}, {"table", dump.Table}, {"folded", dump.Folded},
		{"json", dump.JSON}, {"dot", dump.DOT}, {"mprof", dump.Mprof}, {"html", dump.HTML},
	} {
		run(format.name, func() error { return format.new(&out).Dump(p) })
	}

	out.Reset()
	if err := dump.Pprof(&out).Dump(p); err != nil {
		b.Fatal(err)
	}
	built, err := profile.Parse(&out)
	if err != nil {
		b.Fatal(err)
	}
	run("profile.Write", func() error { return built.Write(&out) })
}
