package symbols

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/allocprof/allocprof/internal/elfimage"
	"github.com/allocprof/allocprof/internal/procmaps"
	"github.com/allocprof/allocprof/stackcollect"
)

// The dumps of gperftools and jemalloc give a binary's path and no build id. To
// trust the path would name every frame wrongly after a rebuild, so this file
// checks a binary against what the dump does show: how long its code is, and
// that each caller's address is at a call instruction.

var errOtherSize = errors.New("its code has another size")

// checkBuildID reports whether ids prove the match, or fails if they refute it.
func (f *mappedFile) checkBuildID(o *object) (proven bool, err error) {
	for _, m := range f.mappings {
		if m.BuildID != "" && len(o.buildIDs) > 0 {
			if !slices.Contains(o.buildIDs, m.BuildID) {
				return false, fmt.Errorf("its build id is %s, not %s", o.buildIDs[0], m.BuildID)
			}
			proven = true
		}
	}
	return proven, nil
}

// checkRegions compares the file's mappings with those of a prepared process.
// The same addresses prove the same run, as far as anything can.
func (f *mappedFile) checkRegions(regions []procmaps.Region, path string) (proven bool, err error) {
	err = errOtherSize
	for _, r := range regions {
		for _, m := range f.mappings {
			if r.PathAsListed() == path && r.Executable && r.Limit-r.Start+r.Offset == m.Limit-m.Start+m.Offset {
				proven, err = proven || r.Limit == m.Limit, nil
			}
		}
	}
	return proven, err
}

func (f *mappedFile) checkCode(o *object, path string) error {
	if f.path != "" && !slices.ContainsFunc(f.mappings, o.endsLike) {
		return errOtherSize
	}
	file, err := elfimage.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	callers, doubtful := 0, 0
	for pc, a := range f.addresses {
		address, inCode := o.linked(pc, a)
		// Without a map, the addresses of shared libraries are here too.
		if !a.isCall || !inCode && f.path == "" {
			continue
		}
		callers++
		if a.doubtful = !inCode || !o.isCall(file, address) && (!a.isLeaf || !o.isCall(file, address-1)); a.doubtful {
			doubtful++
		}
	}
	// Unwinders go astray now and then, in signal handlers for one.
	const oneStrayIn = 20
	if doubtful*oneStrayIn > callers {
		return fmt.Errorf("%d of %d return addresses do not follow a call", doubtful, callers)
	}
	return nil
}

// endsLike reports whether a mapping ends with the last page of some code.
func (o *object) endsLike(m stackcollect.Mapping) bool {
	for _, s := range o.spans {
		mapped, end := m.Limit-m.Start+m.Offset, s.offset+s.size
		if o.fixed {
			mapped, end = m.Limit, s.address+s.size
		}
		for _, page := range []uint64{4 << 10, 16 << 10, 64 << 10} {
			if s.executable && (page == 4<<10 || !o.smallPages) && mapped == (end+page-1)&^(page-1) {
				return true
			}
		}
	}
	return false
}

// isCall reports whether address is the last byte of a call instruction, or Go's
// stand-in for one. On a machine whose instructions we do not know, any address
// may be.
func (o *object) isCall(file *elfimage.File, address uint64) bool {
	if o.golang != nil && o.golang.StandsForCall(address) {
		return true
	}
	const longestCall = 8
	s, inCode := o.codeSpanAt(address)
	through := address - s.address + 1
	size := min(through, longestCall)
	code, err := file.Bytes(s.offset+through-size, size)
	if !inCode || err != nil {
		return false
	}
	switch file.Machine {
	case elf.EM_X86_64, elf.EM_386:
		for start := range code {
			instruction, err := x86asm.Decode(code[start:], 8*file.PointerSize())
			if err == nil && instruction.Op == x86asm.CALL && instruction.Len == len(code)-start {
				return true
			}
		}
		return false
	case elf.EM_AARCH64:
		if through%4 != 0 || len(code) < 4 {
			return false
		}
		word := file.ByteOrder.Uint32(code[len(code)-4:])
		const bl, blMask, blr, blrMask = 0x94000000, 0xfc000000, 0xd63f0000, 0xfeff0000
		return word&blMask == bl || word&blrMask == blr
	}
	return true
}
