// Package marker writes a tag or an owner into the call stack, where any
// profiler that records stacks will find it. The plain runtime has no other
// per-goroutine state that reaches its heap profile.
//
// A number is written in hexadecimal by a chain of calls, each made from the
// one of sixteen call sites that stands for its digit.
package marker

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/names/stacks"
)

// The lowest two bits of a written number say what the rest is. Neither kind
// is 0, so every number has a digit.
const (
	tagKind = 1 + iota
	ownerKind
	kindBits = 2
)

var used atomic.Bool

// Used reports whether any stack may hold a marker.
func Used() bool { return used.Load() }

// Tag calls f below a marker for tag.
func Tag(tag string, f func()) { writeDigits(encode(tagNumber(tag), tagKind), f) }

// Owner calls f below a marker for owner.
func Owner(owner engine.Owner, f func()) { writeDigits(encode(uint32(owner), ownerKind), f) }

func encode(number uint32, kind uint64) uint64 {
	if !used.Load() {
		used.Store(true)
	}
	return uint64(number)<<kindBits | kind
}

//go:noinline
func writeDigits(number uint64, f func()) {
	if number == 0 {
		stacks.CallUser(f)
		return
	}
	rest := number >> 4
	switch number & 15 {
	case 0:
		writeDigits(rest, f)
	case 1:
		writeDigits(rest, f)
	case 2:
		writeDigits(rest, f)
	case 3:
		writeDigits(rest, f)
	case 4:
		writeDigits(rest, f)
	case 5:
		writeDigits(rest, f)
	case 6:
		writeDigits(rest, f)
	case 7:
		writeDigits(rest, f)
	case 8:
		writeDigits(rest, f)
	case 9:
		writeDigits(rest, f)
	case 10:
		writeDigits(rest, f)
	case 11:
		writeDigits(rest, f)
	case 12:
		writeDigits(rest, f)
	case 13:
		writeDigits(rest, f)
	case 14:
		writeDigits(rest, f)
	case 15:
		writeDigits(rest, f)
	}
}

// alphabet knows the return address of each digit's call.
type alphabet struct {
	pcs       [16]uintptr
	low, high uintptr
}

var learnAlphabet = sync.OnceValue(func() *alphabet {
	a := &alphabet{low: ^uintptr(0)}
	for digit := range a.pcs {
		writeDigits(uint64(0x10|digit), func() {
			// Skip Callers, this function, CallUser, its caller and the digit 1.
			runtime.Callers(5, a.pcs[digit:digit+1])
		})
		a.low, a.high = min(a.low, a.pcs[digit]), max(a.high, a.pcs[digit])
	}
	return a
})

func (a *alphabet) digit(pc uintptr) (uint64, bool) {
	if a.low <= pc && pc <= a.high {
		for digit, known := range a.pcs {
			if pc == known {
				return uint64(digit), true
			}
		}
	}
	return 0, false
}

// Marks is what the innermost markers of a stack say.
type Marks struct {
	Tag              string
	Owner            engine.Owner
	HasTag, HasOwner bool
}

// Read finds the markers in a stack from runtime.Callers. One that the end of
// the stack cuts in two is ignored.
func Read(pcs []uintptr) (marks Marks) {
	if !Used() {
		return marks
	}
	alphabet := learnAlphabet()
	var number uint64
	for _, pc := range pcs {
		if digit, ok := alphabet.digit(pc); ok {
			number = number<<4 | digit
			continue
		}
		switch kind := number & (1<<kindBits - 1); {
		case kind == tagKind && !marks.HasTag:
			marks.Tag, marks.HasTag = tagName(uint32(number>>kindBits)), true
		case kind == ownerKind && !marks.HasOwner:
			marks.Owner, marks.HasOwner = engine.Owner(number>>kindBits), true
		}
		number = 0
	}
	return marks
}
