// Package variables finds the names and types of a program's variables: from
// DWARF, or failing that from its symbols and its code. Addresses are those of
// the binary, not of a process.
package variables

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"sort"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/elfimage"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// Global is a global variable.
type Global struct {
	Name          string // with its import path; "" in a stripped binary
	Address, Size uint64
	Type          *alloctype.Type // or nil
	// UsedAt is an instruction that uses a variable with no name, or 0. With
	// Nearby, it uses the closest address before the variable.
	UsedAt uint64
	Nearby bool

	unread dwarf.Offset // of its entry, until that is read
}

// Table describes one program. It is not safe for concurrent use.
type Table struct {
	binary  *gobinary.Binary
	layouts *alloctype.Layouts
	globals []Global // by address
	debug   *debugInfo
	uses    []use // found when first needed

	hasDWARF bool
}

// Read reads what f has. Damaged DWARF counts as none. f may be closed afterwards.
func Read(f *elfimage.File, binary *gobinary.Binary, layouts *alloctype.Layouts) *Table {
	t := &Table{binary: binary, layouts: layouts}
	if elfimage.Guard(func() error { return t.readDWARF(f) }) != nil || len(t.globals) == 0 {
		t.debug, t.globals = nil, nil
		_ = elfimage.Guard(func() error { return t.readSymbols(f) }) // the code is left
	}
	t.hasDWARF = t.debug != nil && t.describesMain()
	slices.SortFunc(t.globals, func(a, b Global) int { return cmp.Compare(a.Address, b.Address) })
	return t
}

// HasDWARF reports whether all variables have names. go run compiles its main
// package without DWARF, even where the linker keeps the rest.
func (t *Table) HasDWARF() bool { return t.hasDWARF }

func (t *Table) describesMain() bool {
	main, found := t.binary.FunctionAddress("main.main")
	return !found || t.debug.functions[main].unit != nil || t.isTest()
}

// isTest reports whether the main package is the one that go test generates.
func (t *Table) isTest() bool {
	_, found := t.binary.FunctionAddress("testing.MainStart")
	return found
}

func (t *Table) mayHoldPointers(address uint64) bool {
	data, bss := t.binary.Globals()
	return data.Holds(address) || bss.Holds(address)
}

func (t *Table) readSymbols(f *elfimage.File) error {
	symbols, err := f.Symbols()
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_OBJECT && s.Size > 0 && t.mayHoldPointers(s.Value) {
			t.globals = append(t.globals, Global{Name: display.AsWritten(s.Name), Address: s.Value, Size: s.Size})
		}
	}
	return err
}

// Globals returns the variable of each of the rising addresses, which hold
// pointers. Addresses in one variable share a *Global, and none is nil.
func (t *Table) Globals(addresses []uint64) []*Global {
	found := make([]*Global, len(addresses))
	for i, address := range addresses {
		found[i] = t.globalAt(address)
	}
	if !t.HasDWARF() {
		t.inferFromCode(addresses, found)
	}
	for i, address := range addresses {
		if found[i] == nil {
			found[i] = &Global{Address: address, Size: t.binary.WordSize()}
		}
	}
	return found
}

// globalAt returns nil if the address is in none.
func (t *Table) globalAt(address uint64) *Global {
	for n := sort.Search(len(t.globals), func(i int) bool { return t.globals[i].Address > address }) - 1; n >= 0; n-- {
		g := &t.globals[n]
		t.complete(g)
		switch {
		case address-g.Address < g.Size:
			return g
		case g.Size > 0:
			return nil
		}
	}
	return nil
}

// The attributes that Go adds to DWARF.
const (
	attrKind          dwarf.Attr = 0x2900
	attrElem          dwarf.Attr = 0x2902
	attrEmbedded      dwarf.Attr = 0x2903
	attrRuntimeType   dwarf.Attr = 0x2904
	attrClosureOffset dwarf.Attr = 0x2907
)
