//go:build ignore

package runtime

import "unsafe"

// allocprofC has a value only where the program links the hooks on C's malloc,
// which define the same symbol.
//
//go:linkname allocprofC allocprof.cmalloc
var allocprofC allocprofCLink

func allocprofLinkC() {
	var goroutine g
	allocprofC.ContextOffset = unsafe.Offsetof(goroutine.allocprof) + unsafe.Offsetof(goroutine.allocprof.allocprofContext)
}

func allocprofPlanC(header *allocprofHeader) {
	if allocprofC.SectionBytes > 0 {
		header.AddSection(allocprofSectionC, allocprofC.SectionBytes)
	}
}

// shareWithC hands over the section, which the hooks fill by themselves.
func (t *allocprofTable) shareWithC() {
	if section := t.section(allocprofSectionC); section != nil {
		allocprofC.Section = unsafe.Slice((*byte)(section), allocprofC.SectionBytes)
		allocprofC.Rate, allocprofC.Depth = t.config.Rate, t.config.Depth
	}
}
