package machinecode

// X86CallLength returns the length of the call that code starts with, or 0.
// It knows E8, the direct call, and FF /2, the indirect one, whose
// length follows from its ModRM and SIB bytes.
func X86CallLength(code []byte) int {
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

// ARM64CallLength returns 4 if code starts with a call, and otherwise 0.
// It knows BL, and BLR with its authenticating forms.
func ARM64CallLength(code []byte) int {
	if len(code) >= 4 && (code[3]&0xfc == 0x94 || code[3]&0xfe == 0xd6 && code[2] == 0x3f) {
		return 4
	}
	return 0
}
