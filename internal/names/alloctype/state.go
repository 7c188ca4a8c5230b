package alloctype

import (
	"slices"

	"github.com/allocprof/allocprof/internal/names/machinecode"
)

type origin uint8

const (
	unknown       origin = iota
	constant             // nothing but the offset
	number               // the offset, which is no address
	parameter            // the function's argument number index
	stackPointer         // as it stands in the body of the function
	callResult           // of the function's instruction number index
	loadedThrough        // the word at the function's address number index
)

// value is what a register or a stack slot is certain to hold: an origin plus
// an offset.
type value struct {
	origin origin
	index  int32
	offset int64
}

func (v value) plus(offset int64) value {
	if v.origin != unknown {
		v.offset += offset
	}
	return v
}

// addressTable numbers the addresses that a function loads from.
type addressTable struct {
	list    []value
	indexes map[value]int32
}

func (t *addressTable) load(address value) value {
	index, ok := t.indexes[address]
	if !ok {
		index = int32(len(t.list))
		t.list, t.indexes[address] = append(t.list, address), index
	}
	return value{origin: loadedThrough, index: index}
}

// maxSlots bounds a state. A dictionary is spilled early, and so finds room.
const maxSlots = 48

type slot struct {
	offset int64
	value  value
}

// state is what holds at one instruction, on every path that reaches it.
//
// Slots outlive calls, and writes to computed addresses. That would be wrong for
// a variable whose address is taken, but the compiler keeps types and
// dictionaries only in slots of its own.
type state struct {
	registers [machinecode.NumRegisters]value
	slots     []slot
}

func (s *state) clone() *state {
	return &state{registers: s.registers, slots: slices.Clone(s.slots)}
}

// meet forgets what other disagrees with, and reports whether there was any.
func (s *state) meet(other *state) (changed bool) {
	for r, v := range s.registers {
		if v.origin != unknown && v != other.registers[r] {
			s.registers[r], changed = value{}, true
		}
	}
	before := len(s.slots)
	s.slots = slices.DeleteFunc(s.slots, func(kept slot) bool { return !slices.Contains(other.slots, kept) })
	return changed || len(s.slots) != before
}

// apply makes the changes of an instruction, those of a callee aside.
func (s *state) apply(in *machinecode.Instruction, stack machinecode.Register, addresses *addressTable) {
	var results [len(in.Effects)]value
	for i, e := range in.Effects {
		address := s.registers[e.Base].plus(e.Offset)
		switch e.Op {
		case machinecode.OpConstant:
			results[i] = value{origin: constant, offset: e.Offset}
		case machinecode.OpNumber:
			results[i] = value{origin: number, offset: e.Offset}
		case machinecode.OpLow32:
			if address.origin == number {
				results[i] = value{origin: number, offset: int64(uint32(address.offset))}
			}
		case machinecode.OpAdd:
			results[i] = address
		case machinecode.OpLoad:
			results[i] = s.load(address, addresses)
		case machinecode.OpLoadAt:
			results[i] = addresses.load(value{origin: constant, offset: e.Offset})
		case machinecode.OpStore:
			s.store(address, 8, s.registers[e.Reg])
		case machinecode.OpSpoil:
			s.store(address, int64(e.Width), value{})
		}
	}
	written := in.Clobbers
	s.forget(in.Clobbers)
	for i, e := range in.Effects {
		if e.SetsReg() {
			s.registers[e.Reg] = results[i]
			written |= 1 << e.Reg
		}
	}
	if written&(1<<stack) != 0 {
		s.moveStack(stack)
	}
}

func (s *state) forget(registers uint32) {
	for r := 0; registers != 0; r, registers = r+1, registers>>1 {
		if registers&1 != 0 {
			s.registers[r] = value{}
		}
	}
}

// moveStack starts afresh from a new stack pointer.
func (s *state) moveStack(stack machinecode.Register) {
	for r, v := range s.registers {
		if v.origin == stackPointer {
			s.registers[r] = value{}
		}
	}
	s.registers[stack], s.slots = value{origin: stackPointer}, s.slots[:0]
}

func (s *state) load(address value, addresses *addressTable) value {
	switch address.origin {
	case constant, parameter, loadedThrough:
		return addresses.load(address)
	case stackPointer:
		for _, kept := range s.slots {
			if kept.offset == address.offset {
				return kept.value
			}
		}
	}
	return value{}
}

func (s *state) store(address value, width int64, v value) {
	if address.origin != stackPointer {
		return
	}
	s.slots = slices.DeleteFunc(s.slots, func(kept slot) bool {
		return kept.offset < address.offset+width && address.offset < kept.offset+8
	})
	if v.origin != unknown && v.origin != stackPointer && v.origin != number && len(s.slots) < maxSlots {
		s.slots = append(s.slots, slot{address.offset, v})
	}
}
