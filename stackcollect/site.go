package stackcollect

import (
	"bytes"
	"maps"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Site is what makes one entry distinct from another.
type Site struct {
	Stack     []uintptr // leaf first, as from runtime.Callers
	Type, Tag string
	Labels    map[string]string

	Truncated, OffHeap bool
	Overflow           bool // count in the overflow entry, whatever the rest says
}

// clone copies even the strings: if it kept any pointer of the caller's, the
// compiler would move the caller's stack buffer to the heap.
func (site *Site) clone() Site {
	kept := Site{
		Stack:     make([]uintptr, len(site.Stack)),
		Type:      strings.Clone(site.Type),
		Tag:       strings.Clone(site.Tag),
		Truncated: site.Truncated,
		OffHeap:   site.OffHeap,
	}
	copy(kept.Stack, site.Stack)
	if len(site.Labels) > 0 {
		kept.Labels = make(map[string]string, len(site.Labels))
		for name, value := range site.Labels {
			kept.Labels[strings.Clone(name)] = strings.Clone(value)
		}
	}
	return kept
}

func (site *Site) stackBytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(site.Stack))), len(site.Stack)*int(unsafe.Sizeof(uintptr(0))))
}

func (site *Site) hash() uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := xxhash.Sum64(site.stackBytes())
	if site.Tag != "" {
		hash = hash*odd ^ xxhash.Sum64String(site.Tag)
	}
	if site.Type != "" {
		hash = hash*odd ^ xxhash.Sum64String(site.Type)
	}
	if len(site.Labels) > 0 {
		for name, value := range site.Labels {
			hash += xxhash.Sum64String(name)*odd ^ xxhash.Sum64String(value)
		}
	}
	return hash
}

func (site *Site) equal(other *Site) bool {
	return site.Truncated == other.Truncated && site.OffHeap == other.OffHeap && site.Overflow == other.Overflow &&
		site.Tag == other.Tag && site.Type == other.Type && bytes.Equal(site.stackBytes(), other.stackBytes()) &&
		(len(site.Labels)+len(other.Labels) == 0 || maps.Equal(site.Labels, other.Labels))
}
