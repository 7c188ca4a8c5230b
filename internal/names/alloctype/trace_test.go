package alloctype

import (
	"encoding/binary"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
)

// The layout of a made-up program. The compiler never shares a call between two
// types, so only written code can show what the tracer does with one.
const (
	fakeCode      = 0x1000 // main.f, the code under test
	fakeNewObject = 0x1800
	fakeOther     = 0x1900
	fakeTypes     = 0x2000 // main.A, then main.B
	fakeTable     = 0x2800
	fakeEnd       = 0x3000
)

type fakeImage struct {
	arch    string
	codeEnd uint64
	memory  [fakeEnd]byte
}

func newFakeImage(arch string, code []byte) *fakeImage {
	f := &fakeImage{arch: arch}
	f.codeEnd = fakeCode + uint64(copy(f.memory[fakeCode:fakeNewObject], code))
	for i, name := range []string{"main.A", "main.B"} {
		t := f.memory[fakeTypes+0x100*i:]
		t[0], t[20], t[21], t[22], t[23] = 24, flagNamed, 8, 8, byte(reflect.Struct)
		binary.LittleEndian.PutUint32(t[40:], uint32(0x100*i+0x80))
		copy(t[0x80:], "\x00\x06"+name)
	}
	return f
}

func (f *fakeImage) Arch() string             { return f.arch }
func (*fakeImage) Types() (start, end uint64) { return fakeTypes, fakeTable }

func (f *fakeImage) Read(addr uint64, buf []byte) bool {
	if !(span{fakeCode, fakeEnd}).holds(addr, uint64(len(buf))) {
		return false
	}
	copy(buf, f.memory[addr:])
	return true
}

func (f *fakeImage) Func(pc uint64) (string, uint64, bool) {
	switch {
	case pc >= fakeCode && pc < f.codeEnd:
		return "main.f", fakeCode, true
	case pc&^0xFF == fakeNewObject:
		return "runtime.newobject", fakeNewObject, true
	case pc&^0xFF == fakeOther:
		return "main.other", fakeOther, true
	}
	return "", 0, false
}

// nameAtEnd names what the last instruction of main.f allocates.
func (f *fakeImage) nameAtEnd(size int64) string {
	return NewNamer(f).Name(Allocation{Stack: []uintptr{fakeNewObject + 1, uintptr(f.codeEnd)}, Size: size})
}

// assembleAMD64 takes hex, and words for what depends on its own address.
func assembleAMD64(t testing.TB, program string) (code []byte) {
	for word := range strings.FieldsSeq(program) {
		relative, ok := map[string]struct {
			opcode string
			target int
		}{
			"AX=A": {"\x48\x8d\x05", fakeTypes}, "AX=B": {"\x48\x8d\x05", fakeTypes + 0x100},
			"AX=inside": {"\x48\x8d\x05", fakeTypes + 8},
			"CX=A":      {"\x48\x8d\x0d", fakeTypes}, "CX=table": {"\x48\x8d\x0d", fakeTable},
			"newobject": {"\xe8", fakeNewObject}, "other": {"\xe8", fakeOther},
		}[word]
		if ok {
			code = append(code, relative.opcode...)
			code = binary.LittleEndian.AppendUint32(code, uint32(relative.target-(fakeCode+len(code)+4)))
			continue
		}
		raw, err := hex.DecodeString(word)
		if err != nil {
			t.Fatal(err)
		}
		code = append(code, raw...)
	}
	return code
}

var amd64Programs = []struct{ name, program, want string }{
	{"straight", "AX=A newobject", "main.A"},
	{"the later load wins", "AX=A AX=B newobject", "main.B"},
	{"through another register", "CX=A 4889c8 newobject", "main.A"},
	{"loaded far earlier", "AX=A " + strings.Repeat("48ffc3 ", 200) + "newobject", "main.A"},
	{"through the stack, over a call", "AX=A 4889442410 other 488b442410 newobject", "main.A"},
	{"branches that agree", "AX=A 7407 AX=A newobject", "main.A"},
	{"the nearest load is on another path", "AX=A 7408 AX=B c3 newobject", "main.A"},
	{"branches that disagree", "AX=A 7407 AX=B newobject", ""},
	{"a loop that changes it", "AX=A eb07 AX=B 74f7 newobject", ""},
	{"a conditional move", "AX=B CX=A 480f44c1 newobject", ""},
	{"overwritten in part", "AX=A b401 newobject", ""},
	{"overwritten by a multiplication", "AX=A 48f7e3 newobject", ""},
	{"lost to a call", "AX=A other newobject", ""},
	{"a slot overwritten by a vector", "AX=A 4889442410 440f117c2408 488b442410 newobject", ""},
	{"a slot after the stack moved", "AX=A 4889442410 55 488b442410 newobject", ""},
	{"an argument", "newobject", ""},
	{"a load hidden in a constant", "48b9 90 AX=A newobject", ""},
	{"a jump into an instruction", "7401 AX=A newobject", ""},
	{"a jump through no table", "7402 ffe1 AX=A newobject", ""},
	{"not the start of a type", "AX=inside newobject", ""},
	{"a call of something else", "AX=A other", ""},
}

func TestTracingAMD64(t *testing.T) {
	for _, c := range amd64Programs {
		if got := newFakeImage("amd64", assembleAMD64(t, c.program)).nameAtEnd(24); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestJumpTableJoins(t *testing.T) {
	for first, want := range map[string]string{"AX=A": "", "AX=B": "main.B"} {
		f := newFakeImage("amd64", assembleAMD64(t, first+" CX=table ff24d9 AX=B newobject"))
		binary.LittleEndian.PutUint64(f.memory[fakeTable:], f.codeEnd-12)
		binary.LittleEndian.PutUint64(f.memory[fakeTable+8:], f.codeEnd-5)
		if got := f.nameAtEnd(24); got != want {
			t.Errorf("after %s: %q, want %q", first, got, want)
		}
	}
}

func TestTypeLargerThanTheObject(t *testing.T) {
	if got := newFakeImage("amd64", assembleAMD64(t, "AX=A newobject")).nameAtEnd(16); got != "" {
		t.Errorf("16 bytes were named %q, which has 24", got)
	}
}

func TestOtherArchitecturesUseOnlyThePassedType(t *testing.T) {
	f := newFakeImage("riscv64", assembleAMD64(t, "AX=A newobject"))
	if got := f.nameAtEnd(24); got != "" {
		t.Errorf("the call site gave %q", got)
	}
	passed := Allocation{Stack: []uintptr{fakeNewObject + 1, uintptr(f.codeEnd)}, Passed: fakeTypes + 0x100}
	if got := NewNamer(f).Name(passed); got != "main.B" {
		t.Errorf("the passed type gave %q", got)
	}
}

func TestTracingARM64(t *testing.T) {
	const (
		pageOfA   = 0xB0000000 // ADRP R0
		addToB    = 0x91040000 // ADD $0x100, R0
		skipNext  = 0x54000040 // BEQ 2(PC)
		storePair = 0xA90103E1 // STP (R1, R0), 16(RSP)
		storeZero = 0xF9000FFF // MOVD ZR, 24(RSP)
		storeFar  = 0xF83B6BE1 // MOVD R1, (RSP)(R27)
		reload    = 0xF9400FE0 // MOVD 24(RSP), R0
		zero      = 0xAA1F03E0 // MOVD ZR, R0
		choose    = 0x9A810000 // CSEL EQ, R0, R1, R0
		advance   = 0xF8408401 // MOVD.P 8(R0), R1
	)
	for _, c := range []struct {
		name  string
		words []uint32
		want  string
	}{
		{"a page", []uint32{pageOfA}, "main.A"},
		{"a page and an offset", []uint32{pageOfA, addToB}, "main.B"},
		{"through the stack", []uint32{pageOfA, storePair, zero, reload}, "main.A"},
		{"branches that disagree", []uint32{pageOfA, skipNext, addToB}, ""},
		{"a slot overwritten", []uint32{pageOfA, storePair, storeZero, reload}, ""},
		{"a slot perhaps overwritten", []uint32{pageOfA, storePair, storeFar, reload}, ""},
		{"a conditional move", []uint32{pageOfA, choose}, ""},
		{"a base written back", []uint32{pageOfA, advance}, ""},
	} {
		var code []byte
		call := 0x94000000 | uint32((fakeNewObject-fakeCode)/4-len(c.words))
		for _, word := range append(c.words, call) {
			code = binary.LittleEndian.AppendUint32(code, word)
		}
		if got := newFakeImage("arm64", code).nameAtEnd(24); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

// A binary on disk may hold anything.
func FuzzDamagedImage(f *testing.F) {
	for _, c := range amd64Programs {
		f.Add(assembleAMD64(f, c.program), []byte{24}, false)
	}
	f.Fuzz(func(t *testing.T, code, types []byte, arm bool) {
		image := newFakeImage(map[bool]string{false: "amd64", true: "arm64"}[arm], code)
		copy(image.memory[fakeTypes:], types)
		if got := image.nameAtEnd(0); len(types) == 0 && got != "" && got != "main.A" && got != "main.B" {
			t.Errorf("named %q, which the program does not have", got)
		}
	})
}
