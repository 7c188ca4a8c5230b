// Package alloctype names the type of an allocation, from the type that the
// allocator was passed or from the machine code that called it. It answers
// "unknown" rather than guess.
package alloctype

// Image is a Go program's code and read-only data, by address: this process,
// or a binary on disk. All addresses, those stored in the data too, are in one
// address space, so an Image of a position-independent file applies the file's
// relocations.
type Image interface {
	// Arch returns the program's GOARCH.
	Arch() string
	// Types returns the bounds of the type descriptors: the fields types and
	// etypes of the runtime's moduledata. They are zero if unknown.
	Types() (start, end uint64)
	// Read fills buf from addr. It reports false unless all of that is code or
	// data that the program never writes (relocated read-only data counts).
	Read(addr uint64, buf []byte) bool
	// Func describes the instruction at pc, like runtime.FuncForPC: name is the
	// innermost function inlined there, entry the start of the outermost.
	Func(pc uint64) (name string, entry uint64, ok bool)
}
