//go:build ignore

package runtime

import "unsafe"

// A restart keeps the last recording as FILE.prev. The one that was there moves
// down the list if its program ended badly, and is otherwise deleted. So restarts
// that go well never push out the recording of a kill.
var allocprofKeptSuffixes = [...]string{".prev", ".prev2", ".prev3", ".prev4"}

// allocprofKept is a name on that list, and what is there.
type allocprofKept struct {
	path   string
	header *allocprofHeader // nil unless it is a finished recording of this user's
	taken  bool             // by anything at all
}

func allocprofFindKept(recording string, age int) allocprofKept {
	kept := allocprofKept{path: recording + allocprofKeptSuffixes[age]}
	file, errno := allocprofOpenFile(kept.path, allocprofReadWrite|allocprofNoFollow())
	const missing, nameTooLong = 2, 36
	if kept.taken = errno != missing && errno != nameTooLong; errno == 0 {
		if file.isOwnRegular() && file.lock() == 0 {
			kept.header = file.readHeader()
		}
		file.close()
	}
	return kept
}

// readHeader returns nil unless the file is a recording.
func (f allocprofFile) readHeader() *allocprofHeader {
	h := new(allocprofHeader)
	f.readAt(unsafe.Slice((*byte)(unsafe.Pointer(h)), unsafe.Sizeof(*h)), 0)
	if string(h.Magic[:]) != allocprofMagic {
		return nil
	}
	return h
}

// allocprofKeep moves the finished recording in file away from path.
func allocprofKeep(file allocprofFile, path string) (problem string) {
	last := allocprofKept{path: path, header: file.readHeader()}
	if last.header == nil {
		return "the file changed while it was read"
	}
	file.releaseUnused(last.header)
	if previous := allocprofFindKept(path, 0); previous.header != nil && !previous.header.End.wentBadly() {
		previous.remove()
	}
	if !allocprofVacate(path, 0) {
		return "the last recording cannot be kept: something else has its name and .prev"
	}
	if errno := last.moveTo(path + allocprofKeptSuffixes[0]); errno != 0 {
		return errno.text()
	}
	return ""
}

// allocprofVacate frees a name on the list, unless something else has it.
func allocprofVacate(recording string, age int) bool {
	kept := allocprofFindKept(recording, age)
	if kept.header == nil {
		return !kept.taken
	}
	older := age + 1
	if older == len(allocprofKeptSuffixes) || !allocprofVacate(recording, older) || kept.moveTo(recording+allocprofKeptSuffixes[older]) != 0 {
		kept.remove()
	}
	return true
}

// wentBadly is false for the signals that ask a program to stop.
func (e *allocprofEnd) wentBadly() bool {
	switch e.Cause {
	case allocprofExited:
		return e.Status != 0
	case allocprofSignalled:
		const hangUp, interrupt, terminate = 1, 2, 15
		return e.Status != hangUp && e.Status != interrupt && e.Status != terminate
	}
	return true
}

// hasBinary may be true in vain for version 1, which did not say.
func (k allocprofKept) hasBinary() bool {
	return k.header.Flags&allocprofBinaryKept != 0 || k.header.Version == 1
}

func (k allocprofKept) moveTo(path string) allocprofErrno {
	errno := allocprofRename(k.path, path)
	if errno == 0 {
		allocprofMoveGraph(k.path, path)
	}
	if errno == 0 && k.hasBinary() {
		allocprofRename(k.path+".exe", path+".exe")
	}
	return errno
}

func (k allocprofKept) remove() {
	if k.header == nil {
		return
	}
	allocprofUnlink(k.path)
	allocprofMoveGraph(k.path, "")
	if k.hasBinary() {
		allocprofRemoveBinary(k.path + ".exe")
	}
}

// releaseUnused gives back the disk space that a finished recording had reserved
// and never used, which is nearly all of it. The file's length stays.
func (f allocprofFile) releaseUnused(h *allocprofHeader) {
	if h.Version == 0 || h.Version > allocprofFileVersion {
		return
	}
	_, chunks, sites, blob, size := h.Offsets()
	f.punchHole(chunks+allocprofChunkBytes*uint64(h.Chunks), sites)
	f.punchHole(sites+allocprofSiteBytes*uint64(h.Sites), blob)
	f.punchHole(blob+uint64(h.Blob), size)
}
