package table

import "sync/atomic"

// UsedBytes returns how much of the table has been written.
func (v *View) UsedBytes() int64 {
	h := v.Header
	return HeaderBytes + ChunkBytes*int64(atomic.LoadUint32(&h.Chunks)) + SiteBytes*int64(atomic.LoadUint32(&h.Sites)) + int64(atomic.LoadUint32(&h.Blob))
}
