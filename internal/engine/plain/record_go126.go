//go:build !go1.27 && !allocprof_publicapi

package plain

// record mirrors internal/profilerecord.MemProfileRecord.
type record struct {
	AllocBytes, FreeBytes     int64
	AllocObjects, FreeObjects int64
	Stack                     []uintptr
}

func (r *record) size() int64 { return r.AllocBytes / r.AllocObjects }
