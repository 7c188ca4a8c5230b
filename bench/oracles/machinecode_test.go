package oracles

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/allocprof/allocprof/internal/names/machinecode"
)

// written returns the registers that the tracer takes in to change.
func written(in machinecode.Instruction) uint32 {
	mask := in.Clobbers
	for _, e := range in.Effects {
		if e.SetsReg() {
			mask |= 1 << e.Reg
		}
	}
	return mask
}

func x86Register(arg x86asm.Arg) (machinecode.Register, bool) {
	switch r, _ := arg.(x86asm.Reg); {
	case r >= x86asm.AL && r <= x86asm.BL:
		return machinecode.Register(r - x86asm.AL), true
	case r >= x86asm.AH && r <= x86asm.R15B:
		return machinecode.Register(r - x86asm.AH), true
	case r >= x86asm.AX && r <= x86asm.R15:
		return machinecode.Register(r-x86asm.AX) % 16, true
	}
	return 0, false
}

// compareAMD64 checks an instruction that x86asm knows against it.
func compareAMD64(t *testing.T, code []byte, pc uint64, got machinecode.Instruction) {
	t.Helper()
	want, err := x86asm.Decode(code, 64)
	if err != nil || want.Op == 0 {
		return
	}
	if got.Size != want.Len {
		t.Fatalf("% x (%v): size %d, want %d", code[:want.Len], want, got.Size, want.Len)
	}
	if relative, ok := want.Args[0].(x86asm.Rel); ok && want.Op != x86asm.XBEGIN {
		if target := pc + uint64(want.Len) + uint64(relative); got.Target != target {
			t.Fatalf("% x (%v): target %#x, want %#x", code[:want.Len], want, got.Target, target)
		}
	}
	switch want.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH, x86asm.CALL, x86asm.JMP, x86asm.NOP, x86asm.UD0,
		x86asm.MUL, x86asm.DIV, x86asm.IDIV: // they only read their first operand
		return
	case x86asm.IMUL:
		if want.Args[1] == nil {
			return
		}
	}
	if r, ok := x86Register(want.Args[0]); ok && written(got)&(1<<r) == 0 {
		t.Fatalf("% x (%v): the write of register %d is missed", code[:want.Len], want, r)
	}
	for _, e := range got.Effects {
		if e.Op == machinecode.OpLoad || e.Op == machinecode.OpStore {
			memory, _ := want.Args[1].(x86asm.Mem)
			if e.Op == machinecode.OpStore {
				memory, _ = want.Args[0].(x86asm.Mem)
			}
			if base, _ := x86Register(memory.Base); want.Op != x86asm.MOV || base != e.Base || memory.Index != 0 || int32(memory.Disp) != int32(e.Offset) {
				t.Fatalf("% x (%v): effect %+v", code[:want.Len], want, e)
			}
		}
	}
}

// isPrefix includes the escapes to other opcode maps, and REX.
func isPrefix(b byte) bool {
	return b&0xf0 == 0x40 || strings.IndexByte("\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\xc4\xc5\xf0\xf2\xf3", b) >= 0
}

func TestRandomAMD64AgreesWithX86asm(t *testing.T) {
	random, decoded := rand.New(rand.NewPCG(1, 2)), 0
	for range 200_000 {
		code := []byte([]string{"", "", "\x66", "\xF2", "\xF3"}[random.IntN(5)])
		if random.IntN(2) == 0 {
			code = append(code, 0x40|byte(random.IntN(16)))
		}
		code = append(code, []string{"", "", "", "\x0F", "\x0F", "\x0F\x38", "\x0F\x3A"}[random.IntN(7)]...)
		opcode := byte(random.Uint32())
		if isPrefix(opcode) && !strings.Contains(string(code), "\x0F") {
			continue // a second prefix
		}
		code = binary.LittleEndian.AppendUint64(append(code, opcode), random.Uint64())
		code = binary.LittleEndian.AppendUint64(code, random.Uint64())
		got := machinecode.Machines["amd64"].Decode(code, 0x1000)
		if got.Size == 0 || code[0] == 0x66 && got.Flow != machinecode.FlowNext { // makers of processors differ on these
			continue
		}
		decoded++
		compareAMD64(t, code, 0x1000, got)
	}
	if decoded < 100_000 {
		t.Errorf("only %d instructions were decoded", decoded)
	}
}

func armRegister(arg arm64asm.Arg) (machinecode.Register, bool) {
	r, ok := arg.(arm64asm.Reg)
	if withSP, isSP := arg.(arm64asm.RegSP); isSP {
		r, ok = arm64asm.Reg(withSP), true
	} else if r == arm64asm.XZR || r == arm64asm.WZR {
		return 0, false
	}
	return machinecode.Register(r % 32), ok && r <= arm64asm.XZR
}

func TestRandomARM64AgreesWithArm64asm(t *testing.T) {
	const pc = 0x10000000
	random, compared := rand.New(rand.NewPCG(3, 4)), 0
	for range 100_000 {
		code := binary.LittleEndian.AppendUint32(nil, random.Uint32())
		want, err := arm64asm.Decode(code)
		if err != nil {
			continue
		}
		compared++
		got, op := machinecode.Machines["arm64"].Decode(code, pc), want.Op.String()
		var writes []arm64asm.Arg
		switch {
		case got.Flow != machinecode.FlowNext, strings.HasPrefix(op, "ST"), strings.HasPrefix(op, "CCM"), op == "CMP", op == "CMN", op == "TST":
		case op == "LDP", op == "LDNP", op == "LDPSW", op == "LDXP", op == "LDAXP":
			writes = []arm64asm.Arg{want.Args[0], want.Args[1]}
		default:
			writes = []arm64asm.Arg{want.Args[0]}
		}
		for _, arg := range want.Args {
			switch arg := arg.(type) {
			case arm64asm.MemImmediate:
				if arg.Mode != arm64asm.AddrOffset {
					writes = append(writes, arg.Base)
				}
			case arm64asm.PCRel:
				if got.Flow != machinecode.FlowNext && got.Target != pc+uint64(arg) ||
					op == "ADRP" && written(got) != 0 && got.Effects[0].Offset != pc+int64(arg) {
					t.Fatalf("%v: decoded as %+v", want, got)
				}
			}
		}
		for _, arg := range writes {
			if r, ok := armRegister(arg); ok && written(got)&(1<<r) == 0 {
				t.Fatalf("% x (%v): the write of register %d is missed", code, want, r)
			}
		}
	}
	if compared < 20_000 {
		t.Errorf("only %d instructions were compared", compared)
	}
}

func TestX86CallLength(t *testing.T) {
	for modRM := range 256 {
		for sib := range 256 {
			code := []byte{0xff, byte(modRM), byte(sib), 0, 0, 0, 0, 0}
			want := 0
			if decoded, err := x86asm.Decode(code, 64); err == nil && decoded.Op == x86asm.CALL {
				want = decoded.Len
			}
			if got := machinecode.X86CallLength(code); got != want {
				t.Fatalf("% x is a call of %d bytes, want %d", code, got, want)
			}
		}
	}
}
