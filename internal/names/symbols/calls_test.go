package symbols

import (
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"
)

func TestX86CallLength(t *testing.T) {
	for modRM := range 256 {
		for sib := range 256 {
			code := []byte{0xff, byte(modRM), byte(sib), 0, 0, 0, 0, 0}
			want := 0
			if decoded, err := x86asm.Decode(code, 64); err == nil && decoded.Op == x86asm.CALL {
				want = decoded.Len
			}
			if got := x86CallLength(code); got != want {
				t.Fatalf("% x is a call of %d bytes, want %d", code, got, want)
			}
		}
	}
}

// The disassembler is the oracle: each of its calls must pass
// for one, and hardly any other instruction may.
func TestTellsCallsFromOtherInstructions(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64", "386"} {
		t.Setenv("GOARCH", arch)
		path := buildGo(t, t.TempDir())
		o := must(openELF(path))(t)
		o.golang = nil // only real calls count here
		listing := tool(t, "go", "tool", "objdump", "-s", `^fmt\.\(\*pp\)\.printValue$`, path)
		calls, taken, others := 0, 0, 0
		for line := range strings.Lines(string(listing)) {
			fields := strings.Fields(line) // position, address, bytes, operation
			if len(fields) < 4 {
				continue
			}
			address, _ := ParseAddress(fields[1])
			isCall := o.isCall(address + uint64(len(fields[2])/2) - 1)
			if fields[3] == "CALL" {
				if calls++; !isCall {
					t.Errorf("%s: not taken for a call: %s", arch, line)
				}
			} else if others++; isCall {
				taken++
			}
		}
		if calls < 50 || taken*50 > others {
			t.Errorf("%s: %d calls; %d of %d other instructions were taken for calls", arch, calls, taken, others)
		}
	}
}
