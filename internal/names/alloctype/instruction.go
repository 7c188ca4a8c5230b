package alloctype

// register numbers a general register as the architecture does.
type register uint8

const numRegisters = 32

// flow is where an instruction sends control.
type flow uint8

const (
	flowNext         flow = iota
	flowCall              // to target, which is 0 if the call is indirect
	flowJump              // to target
	flowBranch            // to target or on
	flowIndirectJump      // through a jump table
	flowStop
)

type operation uint8

const (
	opNone     operation = iota
	opConstant           // reg = offset
	opAdd                // reg = base + offset
	opLoad               // reg = the word at base + offset
	opLoadAt             // reg = the word at the address offset
	opStore              // the word at base + offset = reg
	opSpoil              // width bytes at base + offset change
)

// effect is a change of a register or of memory that the tracer follows.
type effect struct {
	op        operation
	reg, base register
	width     int32
	offset    int64
}

// instruction is what the tracer needs of a machine instruction. A decoder may
// clobber more registers than the instruction writes, but never fewer.
type instruction struct {
	size     int // 0 if the bytes cannot be decoded
	flow     flow
	target   uint64
	effects  [2]effect // which happen at once
	clobbers uint32    // a bit for each register left with an unknown value
}

func (in *instruction) clobber(registers ...register) {
	for _, r := range registers {
		in.clobbers |= 1 << r
	}
}

// maxArgs is how many integer register arguments are followed.
const maxArgs = 9

// machine describes an architecture and Go's calling convention on it.
type machine struct {
	decode func(code []byte, pc uint64) instruction
	stack  register
	args   [maxArgs]register
	// barrierClobbers are the only registers that a write barrier changes.
	barrierClobbers uint32
}

var machines = map[string]*machine{"amd64": &amd64, "arm64": &arm64}
