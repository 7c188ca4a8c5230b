//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// The results of looking for a site that are no site's number.
const (
	allocprofLostSite = allocprofSiteLimit + iota
	allocprofIgnoredSite
)

// site returns the number of the site that is allocating.
//
// A site is known by a 64-bit hash alone. Comparing the stack too would cost
// several cache misses on every allocation, to rule out a collision that has
// one chance in 30 million in the fullest table.
func (t *allocprofTable) site(cache *allocprofCache, size uintptr, typ *_type, frame unsafe.Pointer) uint32 {
	stack := cache.unwind(t.config.Depth, frame)
	if site, found := t.find(allocprofSiteHash(stack, size, typ, allocprofTagHash(), cache.labels.current())); found {
		return site
	}
	return t.newSite(cache, stack, size, typ, frame)
}

func allocprofSiteHash(stack allocprofStack, size uintptr, typ *_type, tag, labels uint64) uint64 {
	object := allocprofMix(allocprofMix(labels, uint64(size)), uint64(uintptr(unsafe.Pointer(typ))))
	return allocprofMix(stack.hash, object+tag)
}

// newSite also serves, with no lock, the allocations whose tag, labels or stack
// are past the table's limits.
func (t *allocprofTable) newSite(cache *allocprofCache, stack allocprofStack, size uintptr, typ *_type, frame unsafe.Pointer) uint32 {
	s := allocprofSite{Size: uint64(size), Type: allocprofStaticType(typ), Flags: stack.flags}
	tag, labels := allocprofTagHash(), cache.labels.current()
	s.Tag = t.intern(&tag, unsafe.Slice(&getg().allocprof.Tag, 1), &t.tags)
	s.Labels = t.intern(&labels, allocprofLabels(), &t.labelSets)
	hash := allocprofSiteHash(stack, size, typ, tag, labels)
	if site, found := t.find(hash); found {
		return site
	}
	pcs := cache.addresses(stack, frame)
	if t.full.Load() == 0 {
		if site := t.addSite(hash, &s, pcs, uint32(t.config.MaxSites)); site != allocprofLostSite {
			return site
		}
		t.full.Store(1)
	}
	// Readers leave these out, but could not without the stack.
	if allocprofInCollector(pcs) {
		return allocprofIgnoredSite
	}
	return t.overflowSite(size)
}

// overflowSite has no stack, but keeps the size so that totals stay true.
func (t *allocprofTable) overflowSite(size uintptr) uint32 {
	hash := allocprofMix(allocprofSiteOverflow, uint64(size))
	if site, found := t.find(hash); found {
		return site
	}
	return t.addSite(hash, &allocprofSite{Size: uint64(size), Flags: allocprofSiteOverflow}, nil, t.header.MaxSites)
}

// addSite appends s, unless another thread just has or there are limit sites.
func (t *allocprofTable) addSite(hash uint64, s *allocprofSite, frames []uintptr, limit uint32) uint32 {
	lock(&t.lock)
	site, found := t.find(hash)
	if !found {
		site = allocprofLostSite
	}
	if !found && t.header.Sites < limit && t.blobFits(8*len(frames)) && t.reserveSlot() {
		s.Stack, s.Frames = t.header.Blob, uint16(len(frames))
		for i, pc := range frames {
			*(*uint64)(unsafe.Pointer(&t.blob[int(s.Stack)+8*i])) = uint64(pc)
		}
		atomic.Store(&t.header.Blob, s.Stack+8*uint32(len(frames)))
		site = t.header.Sites
		t.sites[site] = *s
		atomic.Store(&t.header.Sites, site+1)
		t.insert(hash, site)
	}
	unlock(&t.lock)
	return site
}

func (t *allocprofTable) blobFits(bytes int) bool {
	return bytes <= len(t.blob)-int(t.header.Blob)
}

// allocprofStaticType returns 0 for a type that reflect made: that is in no
// binary, and may be gone before a reader looks.
func allocprofStaticType(typ *_type) uint64 {
	address := uintptr(unsafe.Pointer(typ))
	for module := &firstmoduledata; module != nil; module = module.next {
		if module.types <= address && address < module.etypes {
			return uint64(address)
		}
	}
	return 0
}
