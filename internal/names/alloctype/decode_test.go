package alloctype

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"
)

// written returns the registers that the tracer takes in to change.
func written(in instruction) uint32 {
	mask := in.clobbers
	for _, e := range in.effects {
		if e.op == opConstant || e.op == opAdd || e.op == opLoad || e.op == opLoadAt {
			mask |= 1 << e.reg
		}
	}
	return mask
}

func x86Register(arg x86asm.Arg) (register, bool) {
	switch r, _ := arg.(x86asm.Reg); {
	case r >= x86asm.AL && r <= x86asm.BL:
		return register(r - x86asm.AL), true
	case r >= x86asm.AH && r <= x86asm.R15B:
		return register(r - x86asm.AH), true
	case r >= x86asm.AX && r <= x86asm.R15:
		return register(r-x86asm.AX) % 16, true
	}
	return 0, false
}

// compareAMD64 checks an instruction that x86asm knows against it.
func compareAMD64(t *testing.T, code []byte, pc uint64, got instruction) {
	t.Helper()
	want, err := x86asm.Decode(code, 64)
	if err != nil || want.Op == 0 {
		return
	}
	if got.size != want.Len {
		t.Fatalf("% x (%v): size %d, want %d", code[:want.Len], want, got.size, want.Len)
	}
	if relative, ok := want.Args[0].(x86asm.Rel); ok && want.Op != x86asm.XBEGIN {
		if target := pc + uint64(want.Len) + uint64(relative); got.target != target {
			t.Fatalf("% x (%v): target %#x, want %#x", code[:want.Len], want, got.target, target)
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
	for _, e := range got.effects {
		if e.op == opLoad || e.op == opStore {
			memory, _ := want.Args[1].(x86asm.Mem)
			if e.op == opStore {
				memory, _ = want.Args[0].(x86asm.Mem)
			}
			if base, _ := x86Register(memory.Base); want.Op != x86asm.MOV || base != e.base || memory.Index != 0 || int32(memory.Disp) != int32(e.offset) {
				t.Fatalf("% x (%v): effect %+v", code[:want.Len], want, e)
			}
		}
	}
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
		if oneByteLayouts[opcode] == 'x' && !strings.Contains(string(code), "\x0F") {
			continue // a second prefix
		}
		code = binary.LittleEndian.AppendUint64(append(code, opcode), random.Uint64())
		code = binary.LittleEndian.AppendUint64(code, random.Uint64())
		got := decodeAMD64(code, 0x1000)
		if got.size == 0 || code[0] == 0x66 && got.flow != flowNext { // makers of processors differ on these
			continue
		}
		decoded++
		compareAMD64(t, code, 0x1000, got)
	}
	if decoded < 100_000 {
		t.Errorf("only %d instructions were decoded", decoded)
	}
}

func armRegister(arg arm64asm.Arg) (register, bool) {
	r, ok := arg.(arm64asm.Reg)
	if withSP, isSP := arg.(arm64asm.RegSP); isSP {
		r, ok = arm64asm.Reg(withSP), true
	} else if r == arm64asm.XZR || r == arm64asm.WZR {
		return 0, false
	}
	return register(r % 32), ok && r <= arm64asm.XZR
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
		got, op := decodeARM64(code, pc), want.Op.String()
		var writes []arm64asm.Arg
		switch {
		case got.flow != flowNext, strings.HasPrefix(op, "ST"), strings.HasPrefix(op, "CCM"), op == "CMP", op == "CMN", op == "TST":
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
				if got.flow != flowNext && got.target != pc+uint64(arg) ||
					op == "ADRP" && written(got) != 0 && got.effects[0].offset != pc+int64(arg) {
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

// Every direct call of newobject in compiled code is passed a type that the
// tracer must find, whatever else the function holds.
func TestEveryNewObjectInThisBinaryIsTraced(t *testing.T) {
	if !codeIsReadable {
		t.Skip("call sites are not read on this platform")
	}
	n, calls := NewNamer(Self()), 0
	_, last, _ := n.image.Func(uint64(reflect.ValueOf(runtime.GC).Pointer()))
	for pc := last; ; pc += 16 {
		name, entry, ok := n.image.Func(pc)
		if !ok {
			break
		}
		if entry == last {
			continue
		}
		last = entry
		f := trace(n.image, n.machine, entry)
		file, _ := runtime.FuncForPC(uintptr(entry)).FileLine(uintptr(entry))
		if strings.HasSuffix(file, ".go") && !f.followed {
			t.Errorf("%s cannot be followed", name)
		}
		passesOnItsArgument := strings.HasPrefix(name, "reflect.") || isMapCode(name)
		for i, c := range f.calls {
			if c.callee == "runtime.newobject" && !isGeneric(name) && !passesOnItsArgument {
				if calls++; n.typeIn(site{call: &f.calls[i], in: f}, c.args[0]) == nil {
					t.Errorf("%s+%#x: no type", name, c.returnsTo-entry)
				}
			}
		}
	}
	if calls < 100 {
		t.Errorf("only %d calls were found", calls)
	}
}
