package gobinary

import (
	"debug/elf"

	"github.com/allocprof/allocprof/internal/names/elfimage"
)

// These methods make a Binary an alloctype.Image.

// Arch returns the program's GOARCH, or "" for a machine that Go does not know.
func (b *Binary) Arch() string { return b.arch }

// Types returns the range of addresses that holds the type descriptors.
func (b *Binary) Types() (start, end uint64) { return b.module.types, b.module.typesEnd }

// Read fills buf from address, and reports whether all of that is code or
// constant data. Pointers in it are link-time addresses.
func (b *Binary) Read(address uint64, buf []byte) bool {
	size := uint64(len(buf))
	// The loader writes to the types of a position-independent program, once.
	isType := b.module.types <= address && address < b.module.typesEnd && size <= b.module.typesEnd-address
	for _, s := range b.image.Segments {
		if offset := address - s.Address; offset < uint64(len(s.Data)) && (isType || !s.Writable) {
			return copy(buf, s.Data[offset:]) == len(buf)
		}
	}
	return false
}

// Func is like runtime.FuncForPC: it gives the name of the innermost function
// at pc, and the entry of the outermost.
func (b *Binary) Func(pc uint64) (name string, entry uint64, ok bool) {
	f, ok := b.functionAt(pc)
	if !ok {
		return "", 0, false
	}
	return printedName(textAt(b.module.names, f.innermost(pc).name)), f.entry, true
}

func archOf(f *elfimage.File) string {
	name := map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_386: "386", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm",
		elf.EM_RISCV: "riscv64", elf.EM_LOONGARCH: "loong64", elf.EM_S390: "s390x",
		elf.EM_PPC64: "ppc64", elf.EM_MIPS: "mips",
	}[f.Machine]
	if name == "mips" && f.Class == elf.ELFCLASS64 {
		name += "64"
	}
	if (f.Machine == elf.EM_MIPS || f.Machine == elf.EM_PPC64) && f.Data == elf.ELFDATA2LSB {
		name += "le"
	}
	return name
}
