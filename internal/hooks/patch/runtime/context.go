//go:build ignore

package runtime

import "unsafe"

// allocprofGoroutine is our part of a g.
type allocprofGoroutine struct {
	allocprofContext
	tagHash uint64 // 0 until a sample needs it
}

func allocprofGetContext() allocprofContext { return getg().allocprof.allocprofContext }

func allocprofSetContext(context allocprofContext) {
	getg().allocprof = allocprofGoroutine{allocprofContext: context}
}

func (context *allocprofGoroutine) hashTag() {
	context.tagHash = allocprofHashText(allocprofTagSeed, context.Tag)
}

// allocprofFoldedTagHash stands for the hashes of all folded tags.
const allocprofFoldedTagHash = allocprofMultiplier

// tag returns the table's copy of the running goroutine's tag, and its hash, which
// record has made.
func (t *allocprofTable) tag() (allocprofText, uint64) {
	hash := getg().allocprof.tagHash
	if getg().allocprof.Tag == "" {
		return allocprofNoText, hash
	}
	text := t.intern(hash, unsafe.Slice(&getg().allocprof.Tag, 1), &t.tags, allocprofTagLimit, t.room(allocprofTagSixteenths))
	if text == allocprofFoldedText {
		hash = allocprofFoldedTagHash
	}
	return text, hash
}
