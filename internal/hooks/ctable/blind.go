package ctable

// Blind is a set of reasons why C's allocations are not recorded, or not in full.
type Blind uint32

// The bits of Blind. Recordings hold them, so each keeps its meaning.
const (
	StaticLink Blind = 1 << iota
	Sanitizer
	OtherLibc
	OtherMalloc
	OtherNew
	UnknownRuntime
	NoCgo
	OtherSystem
	NoRoom
)

// Wholly reports whether nothing at all is recorded.
func (b Blind) Wholly() bool { return b&^(OtherNew|UnknownRuntime) != 0 }

// Notes returns a sentence for each reason.
func (b Blind) Notes() (notes []string) {
	const none = "C allocations are not recorded: "
	say := func(reason Blind, sentence string) {
		if b&reason != 0 {
			notes = append(notes, sentence)
		}
	}
	say(StaticLink, none+"the program is linked statically. sampler/cmalloc needs the C library as a shared one.")
	say(Sanitizer, none+"a sanitizer has replaced malloc. Build without it for sampler/cmalloc.")
	say(OtherLibc, none+"sampler/cmalloc needs glibc. With another C library, call sampler.RecordAlloc from a wrapper.")
	say(OtherMalloc, none+"another malloc comes before that of sampler/cmalloc, as when an allocator is linked into the program, or Go is loaded as a library. Preload the allocator instead, or call sampler.RecordAlloc from a wrapper.")
	say(NoCgo, none+"the program was built without cgo, which sampler/cmalloc needs (CGO_ENABLED=1).")
	say(OtherSystem, none+"sampler/cmalloc works on Linux, on amd64 and arm64. Elsewhere, call sampler.RecordAlloc from a wrapper.")
	say(NoRoom, none+"there was no room for their table. Close other sessions, or lower MaxStacks.")
	say(OtherNew, "If a library loaded with dlopen uses C++'s new, that goes straight to the preloaded allocator, and is not recorded. Link with -ldflags=-extldflags=-rdynamic.")
	say(UnknownRuntime, "C allocations have no Go callers or tags: sampler/cmalloc does not know this Go release. Update allocprof.")
	return notes
}
