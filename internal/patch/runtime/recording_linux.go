//go:build ignore

package runtime

import (
	"internal/abi"
	"internal/strconv"
	"internal/stringslite"
	"unsafe"
)

func allocprofCreateRecording(pattern string, config allocprofConfig, header allocprofHeader) (t *allocprofTable, path, problem string) {
	path = allocprofWithPid(pattern)
	_, _, _, _, size := header.Offsets()
	// Growing a file past the limit would raise SIGXFSZ.
	if allocprofFileSizeLimit() < size {
		return nil, path, "the limit on file size (ulimit -f) is too low"
	}
	file, problem := allocprofClaim(path)
	if problem != "" {
		return nil, path, problem
	}
	if t, problem = allocprofMapFile(file, config, header); t == nil {
		allocprofUnlink(path)
		file.close()
		return nil, path, problem
	}
	// The file stays open: its lock says that the program still runs.
	t.describeProgram(path)
	return t, path, ""
}

func allocprofWithPid(pattern string) string {
	before, after, found := stringslite.Cut(pattern, "%p")
	if !found {
		return pattern
	}
	return before + strconv.Itoa(getpid()) + allocprofWithPid(after)
}

// allocprofClaim returns an empty, locked file at path. A finished recording
// there moves to path.prev, so that a restart after a kill does not destroy
// the evidence. Nothing else is ever replaced.
func allocprofClaim(path string) (file allocprofFile, problem string) {
	const inUse = "another process is recording there (put %p in the name for a file each)"
	for range 3 {
		file, errno := allocprofOpenFile(path, allocprofReadWrite|_O_CREAT|allocprofNoFollow())
		if errno != 0 {
			return -1, errno.text()
		}
		locking := file.lock()
		status, errno := file.status()
		named, _ := allocprofStatusOf(path)
		var magic [len(allocprofMagic)]byte
		switch {
		case errno != 0:
			problem = errno.text()
		case !status.isRegular():
			problem = "it is not a regular file"
		case locking == _EAGAIN || locking == _EACCES:
			problem = inUse
		case locking != 0:
			problem = locking.text()
		case status.owner != allocprofUser():
			problem = "the file belongs to another user"
		case named.inode != status.inode:
			// Another process moved it before we had the lock.
		case status.size == 0:
			return file, ""
		case string(magic[:file.readAt(magic[:], 0)]) != allocprofMagic:
			problem = "the file exists and is not a recording"
		default:
			if errno = allocprofRename(path, path+".prev"); errno != 0 {
				problem = errno.text()
			} else {
				allocprofRename(path+".exe", path+".prev.exe")
			}
		}
		file.close()
		if problem != "" {
			return -1, problem
		}
	}
	return -1, inUse
}

func allocprofMapFile(file allocprofFile, config allocprofConfig, header allocprofHeader) (t *allocprofTable, problem string) {
	const mapShared = 1
	_, _, _, _, size := header.Offsets()
	if errno := file.chmod(0o600); errno != 0 {
		return nil, errno.text()
	}
	// With the magic in first, a kill during what follows leaves a file that
	// the next run may replace.
	if errno := file.write([]byte(allocprofMagic)); errno != 0 {
		return nil, errno.text()
	}
	// A store to a page that the disk has no room for would raise SIGBUS.
	if errno := file.reserve(uintptr(len(allocprofMagic)), uintptr(size)); errno != 0 {
		return nil, errno.text()
	}
	memory, errno := mmap(nil, uintptr(size), _PROT_READ|_PROT_WRITE, mapShared, int32(file), 0)
	if errno != 0 {
		return nil, allocprofErrno(errno).text()
	}
	if t = allocprofNewTable(config, header, memory); t == nil {
		return nil, "out of memory"
	}
	return t, ""
}

// describeProgram notes what a reader needs to name addresses later.
func (t *allocprofTable) describeProgram(recording string) {
	const self = "/proc/self/exe"
	path := allocprofReadLink(self)
	program := &t.header.Program
	program.Path = t.addText([]string{path})
	program.Anchor = uint64(abi.FuncPCABIInternal(schedinit))
	program.TextStart, program.TextEnd = uint64(firstmoduledata.text), uint64(firstmoduledata.etext)
	program.Pid = uint64(getpid())
	binary, errno := allocprofOpenFile(self, _O_RDONLY)
	if errno != 0 {
		return
	}
	status, _ := binary.status()
	program.Size, program.Modified = int64(status.size), status.modified()
	buffer := allocprofBuffer()
	program.BuildID = t.addText([]string{allocprofFindBuildID(buffer[:binary.readAt(buffer, 0)])})
	// go test and go run delete the binary as soon as it ends.
	if stringslite.Index(path, "/go-build") >= 0 && allocprofLinkFile(path, recording+".exe") != 0 && allocprofFileSizeLimit() >= status.size {
		allocprofCopy(binary, recording+".exe", buffer)
	}
	binary.close()
}

// allocprofFindBuildID looks for Go's ELF note, which lies near the start.
func allocprofFindBuildID(start []byte) string {
	const typeAndName = "\x04\x00\x00\x00Go\x00\x00"
	at := stringslite.Index(unsafe.String(unsafe.SliceData(start), len(start)), typeAndName)
	if at < 4 {
		return ""
	}
	id, length := start[at+len(typeAndName):], readUnaligned32(unsafe.Pointer(&start[at-4]))
	return string(id[:min(length, uint32(len(id)))])
}

// allocprofCopy makes a new file at path, or nothing.
func allocprofCopy(from allocprofFile, path string, buffer []byte) {
	to, errno := allocprofOpenFile(path, allocprofReadWrite|_O_CREAT|allocprofExclusive)
	if errno != 0 {
		return
	}
	for offset, n := int64(0), 1; n > 0 && errno == 0; offset += int64(n) {
		n = from.readAt(buffer, offset)
		errno = to.write(buffer[:n])
	}
	if to.close(); errno != 0 {
		allocprofUnlink(path)
	}
}
