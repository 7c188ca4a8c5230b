package symbols

import (
	"debug/elf"
	"slices"

	"github.com/allocprof/allocprof/internal/names/elfimage"
)

// findCalls lists the address after everything that reads as a call
// instruction. It tries each position rather than disassemble, so it finds all
// true calls and a few false ones. On a machine that it does not know, it finds none.
func findCalls(f *elfimage.File, spans []span) ([]uint64, error) {
	callLength, step := x86CallLength, 1
	switch f.Machine {
	case elf.EM_X86_64, elf.EM_386:
	case elf.EM_AARCH64:
		callLength, step = arm64CallLength, 4
	default:
		return nil, nil
	}
	var returns []uint64
	unread := uint64(f.Content.Size()) // damaged segments may overlap without end
	for _, s := range spans {
		if !s.executable {
			continue
		}
		code, err := f.Bytes(s.offset, s.size)
		if err != nil {
			return nil, err
		}
		for at := 0; at < len(code); at += step {
			if n := callLength(code[at:]); n > 0 {
				returns = append(returns, s.address+uint64(at+n))
			}
		}
		if unread -= min(unread, s.size); unread == 0 {
			break
		}
	}
	slices.Sort(returns)
	return slices.Compact(returns), nil
}

// x86CallLength knows E8, the direct call, and FF /2, the indirect one, whose
// length follows from its ModRM and SIB bytes.
func x86CallLength(code []byte) int {
	if code[0] == 0xe8 {
		return 5
	}
	if code[0] != 0xff || len(code) < 3 || code[1]>>3&7 != 2 {
		return 0
	}
	length, mode, base := 2, code[1]>>6, code[1]&7
	if mode != 3 && base == 4 {
		length, base = 3, code[2]&7
	}
	switch {
	case mode == 1:
		length++
	case mode == 2, mode == 0 && base == 5:
		length += 4
	}
	return length
}

// arm64CallLength knows BL, and BLR with its authenticating forms.
func arm64CallLength(code []byte) int {
	if len(code) >= 4 && (code[3]&0xfc == 0x94 || code[3]&0xfe == 0xd6 && code[2] == 0x3f) {
		return 4
	}
	return 0
}

// isCall reports whether address is the last byte of a call instruction, or is
// Go's stand-in for one.
func (o *object) isCall(address uint64) bool {
	_, found := slices.BinarySearch(o.returns, address+1)
	return found || o.golang != nil && o.golang.StandsForCall(address)
}
