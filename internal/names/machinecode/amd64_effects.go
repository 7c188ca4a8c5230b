package machinecode

// describeOneByte fills in what an instruction of the one-byte map does.
func (x *x86Fields) describeOneByte(in *Instruction, next uint64) {
	op, size := x.opcode, x.operandSize()
	sizeByLowBit := size // in most pairs of opcodes, the even one works on a byte
	if op&1 == 0 {
		sizeByLowBit = 1
	}
	target := next + uint64(x.immediate)
	switch {
	case op == 0x31 && size >= 4 && !x.memory && x.reg == x.rm: // XOR with itself
		in.Effects[0] = Effect{Op: OpNumber, Reg: x.reg}
	case op >= 0xB8 && op <= 0xBF && size == 4:
		in.Effects[0] = Effect{Op: OpNumber, Reg: x.extend(op&7, rexB), Offset: int64(uint32(x.immediate))}
	case op == 0x89 && size == 4 && !x.memory:
		in.Effects[0] = Effect{Op: OpLow32, Reg: x.rm, Base: x.reg}
	case op < 0x40: // the eight arithmetic operations, of which CMP is the last
		switch {
		case op >= 0x38:
		case op&4 != 0:
			in.clobber(rax)
		case op&2 != 0:
			x.write(in, x.reg, sizeByLowBit)
		default:
			x.writeOperand(in, sizeByLowBit)
		}
	case op == 0x89 && size == 8 && !x.memory:
		in.Effects[0] = Effect{Op: OpAdd, Reg: x.rm, Base: x.reg}
	case op == 0x8B && size == 8 && !x.memory:
		in.Effects[0] = Effect{Op: OpAdd, Reg: x.reg, Base: x.rm}
	case op == 0x89 && size == 8 && x.baseAndOffset():
		in.Effects[0] = Effect{Op: OpStore, Reg: x.reg, Base: x.rm, Offset: x.displacement}
	case op == 0x8B && size == 8 && x.baseAndOffset():
		in.Effects[0] = Effect{Op: OpLoad, Reg: x.reg, Base: x.rm, Offset: x.displacement}
	case op == 0x8D && size == 8 && x.baseAndOffset():
		in.Effects[0] = Effect{Op: OpAdd, Reg: x.reg, Base: x.rm, Offset: x.displacement}
	case op == 0x8D && size == 8 && x.pcRelative && !x.elsewhere:
		in.Effects[0] = Effect{Op: OpConstant, Reg: x.reg, Offset: int64(next) + x.displacement}
	case op == 0x8B && size == 8 && x.pcRelative && !x.elsewhere:
		in.Effects[0] = Effect{Op: OpLoadAt, Reg: x.reg, Offset: int64(next) + x.displacement}
	case (op == 0x81 || op == 0x83) && size == 8 && !x.memory && x.digit == 0: // ADD
		in.Effects[0] = Effect{Op: OpAdd, Reg: x.rm, Base: x.rm, Offset: x.immediate}
	case op >= 0x80 && op <= 0x83 && x.digit == 7, op == 0x84, op == 0x85, op == 0xA8, op == 0xA9: // CMP, TEST
	case op >= 0x80 && op <= 0x83, op == 0x88, op == 0x89, op == 0xC0, op == 0xC1, op == 0xC6, op == 0xC7,
		op >= 0xD0 && op <= 0xD3, op >= 0xFE && x.digit < 2:
		x.writeOperand(in, sizeByLowBit)
	case op == 0x86, op == 0x87: // XCHG
		x.write(in, x.reg, sizeByLowBit)
		x.writeOperand(in, sizeByLowBit)
	case op == 0x63, op == 0x69, op == 0x6B, op == 0x8A, op == 0x8B, op == 0x8D:
		x.write(in, x.reg, sizeByLowBit)
	case op == 0xF6, op == 0xF7: // TEST, NOT and NEG, multiplication and division
		if x.digit >= 4 {
			in.clobber(rax, rdx)
		} else if x.digit >= 2 {
			x.writeOperand(in, sizeByLowBit)
		}
	case op >= 0xB0 && op <= 0xB7:
		x.write(in, x.extend(op&7, rexB), 1)
	case op >= 0xB8 && op <= 0xBF:
		in.clobber(x.extend(op&7, rexB))
	case op == 0x90 && x.rex&rexB == 0: // NOP
	case op >= 0x90 && op <= 0x97: // XCHG
		in.clobber(rax, x.extend(op&7, rexB))
	case op == 0x98, op == 0x99:
		in.clobber(rax, rdx)
	case op >= 0xA4 && op <= 0xAF: // string operations
		in.clobber(rax, rcx, rsi, rdi)
	case op >= 0x50 && op <= 0x57: // PUSH
		in.clobber(rsp)
	case op >= 0x70 && op <= 0x7F:
		in.Flow, in.Target = FlowBranch, target
	case op >= 0xE0 && op <= 0xE3: // LOOP
		in.Flow, in.Target = FlowBranch, target
		in.clobber(rcx)
	case op == 0xE9, op == 0xEB:
		in.Flow, in.Target = FlowJump, target
	case op == 0xE8:
		in.Flow, in.Target = FlowCall, target
	case op == 0xFF && x.digit == 2:
		in.Flow = FlowCall
	case op == 0xFF && x.digit == 4:
		in.Flow = FlowIndirectJump
	case op == 0xC2, op == 0xC3, op == 0xCC:
		in.Flow = FlowStop
	default:
		in.Clobbers = ^uint32(0)
	}
}

// describeTwoByte fills in what an instruction that starts with 0x0F does.
func (x *x86Fields) describeTwoByte(in *Instruction, next uint64) {
	op, size := x.opcode, x.operandSize()
	switch {
	case op == 0x0B: // UD2
		in.Flow = FlowStop
	case op >= 0x80 && op <= 0x8F:
		in.Flow, in.Target = FlowBranch, next+uint64(x.immediate)
	case op >= 0x90 && op <= 0x9F: // SETcc
		x.writeOperand(in, 1)
	case op == 0x0D, op >= 0x18 && op <= 0x1F, op == 0xA3, op == 0xBA && x.digit == 4: // prefetch, NOP, BT
	case op == 0x2C, op == 0x2D, op >= 0x40 && op <= 0x50, op == 0xAF, op >= 0xB6 && op <= 0xB8,
		op >= 0xBC && op <= 0xBF, op == 0xC5, op == 0xD7:
		in.clobber(x.reg)
	case op == 0xA4, op == 0xA5, op >= 0xAB && op <= 0xAD, op == 0xB3, op == 0xBA, op == 0xBB, op == 0xC3,
		op == 0x7E && x.repeat != 0xF3:
		x.writeOperand(in, size)
	case op == 0xB0, op == 0xB1, op == 0xC0, op == 0xC1: // CMPXCHG, XADD
		if op&1 == 0 {
			size = 1
		}
		in.clobber(rax)
		x.write(in, x.reg, size)
		x.writeOperand(in, size)
	case op >= 0xC8 && op <= 0xCF: // BSWAP
		in.clobber(x.extend(op&7, rexB))
	case op == 0x11 && x.repeat == 0xF3:
		x.spoil(in, 4)
	case op == 0x11 && x.repeat == 0xF2, op == 0x13, op == 0x17, op == 0xD6:
		x.spoil(in, 8)
	case op == 0x11, op == 0x29, op == 0x2B, op == 0x7F, op == 0xE7:
		x.spoil(in, 16)
	case op >= 0x10 && op <= 0x16, op >= 0x28 && op <= 0x2F, op >= 0x51 && op <= 0x77, op >= 0x7C && op <= 0x7E,
		op == 0xC2, op == 0xC4, op == 0xC6, op >= 0xD0 && op != 0xF7: // only vector registers change
	default:
		in.Clobbers = ^uint32(0)
	}
}

// describeVector covers the rare extensions by assuming that they write
// whatever they name, and CX, which the string comparisons write.
func (x *x86Fields) describeVector(in *Instruction) {
	const widest = 64
	in.clobber(x.reg, rcx)
	if x.vector {
		in.clobber(x.vvvv)
	}
	x.writeOperand(in, widest)
}

// baseAndOffset reports whether the memory operand is a register plus a constant.
func (x *x86Fields) baseAndOffset() bool {
	return x.memory && x.hasBase && !x.indexed && !x.elsewhere
}

func (x *x86Fields) write(in *Instruction, r Register, size int) {
	if size == 1 && !x.hasREX && r >= rsp {
		r -= rsp // AH to BH
	}
	in.clobber(r)
}

func (x *x86Fields) writeOperand(in *Instruction, size int) {
	if x.memory {
		x.spoil(in, size)
	} else {
		x.write(in, x.rm, size)
	}
}

func (x *x86Fields) spoil(in *Instruction, size int) {
	if x.baseAndOffset() {
		in.Effects[0] = Effect{Op: OpSpoil, Base: x.rm, Offset: x.displacement, Width: int32(size)}
	}
}
