package machinecode

import "encoding/binary"

const (
	rax Register = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
)

var amd64 = Machine{
	Decode:          decodeAMD64,
	Stack:           rsp,
	Args:            [MaxArgs]Register{rax, rbx, rcx, rdi, rsi, r8, r9, r10, r11},
	BarrierClobbers: 1 << r11,
}

// What follows each opcode, sixteen opcodes to a row:
//
//	.  nothing        m  ModRM                x  not valid in 64-bit code
//	b  1 byte         B  ModRM and 1 byte     w  2 bytes
//	z  2 or 4 bytes   Z  ModRM and the same   d  4 bytes
//	v  2, 4 or 8 bytes                        q  8 bytes
const (
	oneByteLayouts = "" +
		"mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" +
		"xxxxxxxxxxxxxxxx" + "................" + "xxxmxxxxzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "qqqq....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.xxBZx.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbddxb...." + "x.xx..mm......mm"
	twoByteLayouts = "" +
		"mmmmx.....x.xmxx" + "mmmmmmmmmmmmmmmm" + "mmmmxxxxmmmmmmmm" + "......x.xxxxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmmmmmmm" +
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBmxx...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// Opcode maps, numbered as in a VEX prefix.
const (
	mapOneByte = iota
	map0F
	map0F38
	map0F3A
)

const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// x86Fields is an instruction split into its fields.
type x86Fields struct {
	rest  []byte
	short bool // the code ended inside the instruction

	rex       byte
	hasREX    bool
	narrow    bool // operand-size prefix
	repeat    byte // 0xF2, 0xF3 or 0
	elsewhere bool // a segment or address-size prefix changes the address
	vector    bool // VEX or EVEX
	vvvv      Register
	opcodeMap byte
	opcode    byte

	reg, rm      Register // rm is the base of a memory operand
	digit        byte     // the reg field where it extends the opcode
	memory       bool
	hasBase      bool
	indexed      bool
	pcRelative   bool
	displacement int64
	immediate    int64
}

func decodeAMD64(code []byte, pc uint64) Instruction {
	const longest = 15
	code = code[:min(len(code), longest)]
	x := x86Fields{rest: code}
	x.readOpcode()
	if !x.readOperands() || x.short {
		return Instruction{}
	}
	in := Instruction{Size: len(code) - len(x.rest)}
	next := pc + uint64(in.Size)
	switch {
	case x.vector || x.opcodeMap > map0F:
		x.describeVector(&in)
	case x.opcodeMap == map0F:
		x.describeTwoByte(&in, next)
	default:
		x.describeOneByte(&in, next)
	}
	return in
}

func (x *x86Fields) signed(size int) int64 {
	if size > len(x.rest) {
		x.short = true
		return 0
	}
	var word [8]byte
	copy(word[8-size:], x.rest[:size])
	x.rest = x.rest[size:]
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*size)
}

func (x *x86Fields) next() byte { return byte(x.signed(1)) }

func (x *x86Fields) readOpcode() {
	b := x.next()
prefixes:
	for ; ; b = x.next() {
		switch b {
		case 0x66:
			x.narrow = true
		case 0xF2, 0xF3:
			x.repeat = b
		case 0x64, 0x65, 0x67:
			x.elsewhere = true
		case 0xF0, 0x26, 0x2E, 0x36, 0x3E:
		default:
			break prefixes
		}
	}
	if b&0xF0 == 0x40 {
		x.rex, x.hasREX, b = b&0xF, true, x.next()
	}
	switch b {
	case 0x0F:
		x.opcodeMap, b = map0F, x.next()
		switch b {
		case 0x38:
			x.opcodeMap, b = map0F38, x.next()
		case 0x3A:
			x.opcodeMap, b = map0F3A, x.next()
		}
	case 0xC5:
		last := x.next()
		x.vector, x.opcodeMap, x.rex, x.vvvv = true, map0F, ^last>>5&rexR, Register(^last>>3&15)
		b = x.next()
	case 0xC4, 0x62:
		first, second := x.next(), x.next()
		x.vector, x.opcodeMap, x.rex, x.vvvv = true, first&7, ^first>>5|second>>4&rexW, Register(^second>>3&15)
		if b == 0x62 {
			x.next()
			x.indexed = true // EVEX scales its displacements, so the address is not known
		}
		b = x.next()
	}
	x.opcode = b
}

func (x *x86Fields) layout() byte {
	switch x.opcodeMap {
	case mapOneByte:
		if !x.vector {
			return oneByteLayouts[x.opcode]
		}
	case map0F:
		return twoByteLayouts[x.opcode]
	case map0F38:
		return 'm'
	case map0F3A:
		return 'B'
	}
	return 'x'
}

func (x *x86Fields) readOperands() bool {
	layout := x.layout()
	if layout == 'm' || layout == 'B' || layout == 'Z' {
		x.readModRM()
	}
	if x.opcodeMap == mapOneByte && x.digit < 2 {
		// TEST alone in its group has an immediate.
		switch x.opcode {
		case 0xF6:
			layout = 'B'
		case 0xF7:
			layout = 'Z'
		}
	}
	switch layout {
	case 'x':
		return false
	case 'b', 'B':
		x.immediate = x.signed(1)
	case 'w':
		x.immediate = x.signed(2)
	case 'd':
		x.immediate = x.signed(4)
	case 'q':
		x.immediate = x.signed(8)
	case 'z', 'Z':
		x.immediate = x.signed(min(x.operandSize(), 4))
	case 'v':
		x.immediate = x.signed(x.operandSize())
	}
	return true
}

func (x *x86Fields) readModRM() {
	modRM := x.next()
	mode, base := modRM>>6, modRM&7
	x.digit = modRM >> 3 & 7
	x.reg = x.extend(x.digit, rexR)
	x.memory, x.hasBase = mode != 3, true
	if x.memory && base == 4 {
		sib := x.next()
		base = sib & 7
		x.indexed = x.indexed || x.extend(sib>>3&7, rexX) != rsp
		x.hasBase = mode != 0 || base != 5
	} else if mode == 0 && base == 5 {
		x.hasBase, x.pcRelative = false, true
	}
	x.rm = x.extend(base, rexB)
	switch {
	case mode == 1:
		x.displacement = x.signed(1)
	case mode == 2 || !x.hasBase:
		x.displacement = x.signed(4)
	}
}

func (x *x86Fields) extend(low, rexBit byte) Register {
	if x.rex&rexBit != 0 {
		low += 8
	}
	return Register(low)
}

func (x *x86Fields) operandSize() int {
	switch {
	case x.rex&rexW != 0:
		return 8
	case x.narrow:
		return 2
	}
	return 4
}
