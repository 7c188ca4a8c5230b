package machinecode_test

import (
	"testing"

	"github.com/allocprof/allocprof/internal/names/machinecode"
)

func TestNumbers(t *testing.T) {
	number := func(r machinecode.Register, n int64) machinecode.Effect {
		return machinecode.Effect{Op: machinecode.OpNumber, Reg: r, Offset: n}
	}
	for _, c := range []struct {
		arch, assembly, code string
		want                 machinecode.Effect
	}{
		{"amd64", "MOVL $1025, BX", "\xbb\x01\x04\x00\x00", number(3, 1025)},
		{"amd64", "MOVL $-1, R8", "\x41\xb8\xff\xff\xff\xff", number(8, 1<<32-1)},
		{"amd64", "XORL CX, CX", "\x31\xc9", number(1, 0)},
		{"amd64", "XORL BX, CX", "\x31\xd9", machinecode.Effect{}},
		{"amd64", "MOVL BX, CX", "\x89\xd9", machinecode.Effect{Op: machinecode.OpLow32, Reg: 1, Base: 3}},
		{"arm64", "MOVD $1025, R1", "\x21\x80\x80\xd2", number(1, 1025)},
		{"arm64", "ORR $1024, ZR, R2", "\xe2\x03\x76\xb2", number(2, 1024)},
		{"arm64", "MOVD ZR, R2", "\xe2\x03\x1f\xaa", number(2, 0)},
	} {
		if got := machinecode.Machines[c.arch].Decode([]byte(c.code), 0); got.Size != len(c.code) || got.Effects[0] != c.want {
			t.Errorf("%s: got %+v", c.assembly, got)
		}
	}
}
