// Package machinecode decodes amd64 and arm64 instructions, as far as is needed
// to follow constants through registers and to find calls. It is far smaller
// than golang.org/x/arch, which bench/oracles compares it with.
package machinecode

// Register numbers a general register as the architecture does.
type Register uint8

// NumRegisters bounds a Register on every machine.
const NumRegisters = 32

// Flow is where an instruction sends control.
type Flow uint8

const (
	FlowNext         Flow = iota
	FlowCall              // to target, which is 0 if the call is indirect
	FlowJump              // to target
	FlowBranch            // to target or on
	FlowIndirectJump      // through a jump table
	FlowStop
)

// Operation is the kind of an Effect.
type Operation uint8

const (
	OpNone     Operation = iota
	OpConstant           // reg = offset
	OpNumber             // reg = offset, which is no address
	OpLow32              // reg = the low half of base
	OpAdd                // reg = base + offset
	OpLoad               // reg = the word at base + offset
	OpLoadAt             // reg = the word at the address offset
	OpStore              // the word at base + offset = reg
	OpSpoil              // width bytes at base + offset change
)

// Effect is a change of a register or of memory that a tracer follows.
type Effect struct {
	Op        Operation
	Reg, Base Register
	Width     int32
	Offset    int64
}

// SetsReg reports whether the effect changes its register.
func (e Effect) SetsReg() bool { return e.Op != OpNone && e.Op != OpStore && e.Op != OpSpoil }

// Instruction is what a tracer needs of a machine instruction. A decoder may
// clobber more registers than the instruction writes, but never fewer.
type Instruction struct {
	Size     int // 0 if the bytes cannot be decoded
	Flow     Flow
	Target   uint64
	Effects  [2]Effect // which happen at once
	Clobbers uint32    // a bit for each register left with an unknown value
}

func (in *Instruction) clobber(registers ...Register) {
	for _, r := range registers {
		in.Clobbers |= 1 << r
	}
}

// MaxArgs is how many integer register arguments are followed.
const MaxArgs = 9

// Machine describes an architecture and Go's calling convention on it.
type Machine struct {
	Decode func(code []byte, pc uint64) Instruction
	Stack  Register
	Args   [MaxArgs]Register
	// BarrierClobbers are the only registers that a write barrier changes.
	BarrierClobbers uint32
}

// Machines holds the machines by GOARCH.
var Machines = map[string]*Machine{"amd64": &amd64, "arm64": &arm64}
