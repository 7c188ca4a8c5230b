//go:build ignore

package runtime

import (
	"internal/runtime/syscall/linux"
	"internal/strconv"
	"internal/stringslite"
)

// How much memory the process has and may have. All of this can run with no P,
// so it allocates nothing.

// allocprofSystemFiles reads the small files of /proc and /sys.
type allocprofSystemFiles struct {
	path [1024]byte // starts with a directory
	text [4096]byte
}

// extend puts name after the first length bytes of the path, and returns the
// new length. A path that is too long stays so, and cannot be read.
func (f *allocprofSystemFiles) extend(length int, name string) int {
	return length + copy(f.path[length:], name)
}

// read returns the start of a file in the directory of the given length, or "".
// The text lasts until the next read. (Unlike unsafe.String, this cannot panic,
// which takes a P.)
func (f *allocprofSystemFiles) read(dir int, name string) string {
	end := f.extend(dir, name)
	if end == len(f.path) {
		return ""
	}
	f.path[end] = 0
	fd, errno := linux.Open(&f.path[0], _O_RDONLY|_O_CLOEXEC, 0)
	if errno != 0 {
		return ""
	}
	file := allocprofFile(fd)
	n := file.readAt(f.text[:], 0)
	file.close()
	return slicebytetostringtmp(&f.text[0], n)
}

// allocprofFirstNumber returns the number that text starts with, after spaces,
// and what follows it. Where there is none, it returns otherwise.
func allocprofFirstNumber(text string, otherwise uint64) (n uint64, rest string) {
	for text != "" && text[0] == ' ' {
		text = text[1:]
	}
	digits := 0
	for digits < len(text) && '0' <= text[digits] && text[digits] <= '9' {
		digits++
	}
	n, err := strconv.ParseUint(text[:digits], 10, 64)
	if err != nil {
		n = otherwise
	}
	return n, text[digits:]
}

// allocprofNumberAfter returns the number on the line that starts with key.
func allocprofNumberAfter(text, key string, otherwise uint64) uint64 {
	for ; text != ""; _, text, _ = stringslite.Cut(text, "\n") {
		if rest, found := stringslite.CutPrefix(text, key); found {
			n, _ := allocprofFirstNumber(rest, otherwise)
			return n
		}
	}
	return otherwise
}

// allocprofGroupFiles names the files of one version of control groups.
type allocprofGroupFiles struct {
	mount, limit, usage   string
	activeCache, oldCache string // keys in memory.stat
}

var (
	allocprofGroupsV1 = allocprofGroupFiles{"/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_active_file ", "total_inactive_file "}
	allocprofGroupsV2 = allocprofGroupFiles{"/sys/fs/cgroup", "/memory.max", "/memory.current", "active_file ", "inactive_file "}
)

// allocprofFindGroup takes /proc/self/cgroup, whose lines are ID:CONTROLLERS:PATH.
func allocprofFindGroup(text string) (group string, files *allocprofGroupFiles) {
	for text != "" {
		var line, controllers, path string
		line, text, _ = stringslite.Cut(text, "\n")
		_, line, _ = stringslite.Cut(line, ":")
		if controllers, path, _ = stringslite.Cut(line, ":"); controllers == "" && path != "" {
			group, files = path, &allocprofGroupsV2
		} else if stringslite.Index(controllers, "memory") >= 0 {
			return path, &allocprofGroupsV1
		}
	}
	return group, files
}

//go:nowritebarrierrec
func allocprofSystemMemory(root string) allocprofWalkMemory {
	var f allocprofSystemFiles
	base := f.extend(0, root)
	machine := f.read(base, "/proc/meminfo")
	memory := allocprofWalkMemory{
		Limit: allocprofNumberAfter(machine, "MemTotal:", allocprofWalkUnlimited>>10) << 10,
		Room:  allocprofNumberAfter(machine, "MemAvailable:", allocprofWalkUnlimited>>10) << 10,
	}
	group, files := allocprofFindGroup(f.read(base, "/proc/self/cgroup"))
	if files == nil || stringslite.HasPrefix(group, "/..") { // outside this namespace
		return memory
	}
	// In a container the mount may be the group itself. Then only the last of
	// these directories exists.
	mount := f.extend(base, files.mount)
	for dir := f.extend(mount, stringslite.TrimSuffix(group, "/")); ; {
		// For no limit, version 2 says "max", and version 1 a number near 2^63.
		limit, _ := allocprofFirstNumber(f.read(dir, files.limit), allocprofWalkUnlimited)
		if dir == mount && files == &allocprofGroupsV1 {
			// Version 1 also tells of ancestors that are not mounted.
			limit = min(limit, allocprofNumberAfter(f.read(dir, "/memory.stat"), "hierarchical_memory_limit ", limit))
		}
		if limit < allocprofWalkUnlimited {
			used, _ := allocprofFirstNumber(f.read(dir, files.usage), 0)
			stat := f.read(dir, "/memory.stat")
			used -= min(used, allocprofNumberAfter(stat, files.activeCache, 0)+allocprofNumberAfter(stat, files.oldCache, 0))
			memory = allocprofWalkMemory{Limit: min(memory.Limit, limit), Room: min(memory.Room, limit-min(used, limit))}
		}
		if dir == mount {
			return memory
		}
		for dir--; dir > mount && f.path[dir] != '/'; dir-- {
		}
	}
}

// allocprofProcessSize is what the process has resident, files aside, or what
// the runtime counts against GOMEMLIMIT if that is more.
func allocprofProcessSize() uint64 {
	var f allocprofSystemFiles
	_, text := allocprofFirstNumber(f.read(0, "/proc/self/statm"), 0)
	resident, text := allocprofFirstNumber(text, 0)
	files, _ := allocprofFirstNumber(text, 0)
	return max((resident-min(files, resident))*uint64(physPageSize), gcController.mappedReady.Load())
}

// allocprofIsInMemory reports whether a file counts as the process's memory.
func allocprofIsInMemory(fd uintptr) bool {
	const tmpfs, ramfs = 0x01021994, 0x858458f6
	kind := uint32(allocprofFile(fd).disk().kind)
	return kind == tmpfs || kind == ramfs
}

func allocprofPid() uint64 { return uint64(getpid()) }
