// Package memlimit finds how much memory this process may use.
package memlimit

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
)

// statFile gives, in version 1, the limit of ancestors that a container cannot
// see. On Amazon ECS, that of the task may be the only one.
const statFile = "memory.stat"

// Limits reads the limits anew each time, since both kinds can change while a
// process runs.
type Limits struct {
	root  fs.FS
	files []string
}

// Find locates the control groups that limit this process. Only Linux has any.
func Find() Limits { return find(os.DirFS("/")) }

// Lowest returns the lowest of GOMEMLIMIT and the limits of the process's
// control group and its ancestors, and which kind it is. It returns 0 if there
// is none.
func (l Limits) Lowest() (bytes int64, kind string) {
	sample := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(sample)
	if limit := sample[0].Value.Uint64(); limit < math.MaxInt64 {
		bytes, kind = int64(limit), "GOMEMLIMIT"
	}
	if limit := l.cgroup(); limit > 0 && (bytes == 0 || limit < bytes) {
		return limit, "the cgroup limit"
	}
	return bytes, kind
}

func (l Limits) cgroup() (lowest int64) {
	// For no limit, version 2 says "max", and version 1 a number near 2^63.
	const unlimited = 1 << 62
	for _, file := range l.files {
		text, _ := fs.ReadFile(l.root, file)
		limit, err := parseLimit(path.Base(file), string(text))
		if err == nil && limit > 0 && limit < unlimited && (lowest == 0 || limit < lowest) {
			lowest = limit
		}
	}
	return lowest
}

func parseLimit(file, text string) (int64, error) {
	if file == statFile {
		_, rest, _ := strings.Cut("\n"+text, "\nhierarchical_memory_limit ")
		text, _, _ = strings.Cut(rest, "\n")
	}
	return strconv.ParseInt(strings.TrimSpace(text), 10, 64)
}

func find(root fs.FS) Limits {
	limits := Limits{root: root}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	mounts, _ := fs.ReadFile(root, "proc/self/mountinfo")
	for line := range strings.Lines(string(groups)) {
		// ID:CONTROLLERS:PATH, where version 2 names no controllers.
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			limits.add(string(mounts), "cgroup2", fields[2], "memory.max")
		case hasMemory(fields[1]):
			limits.add(string(mounts), "cgroup", fields[2], "memory.limit_in_bytes")
			limits.add(string(mounts), "cgroup", fields[2], statFile)
		}
	}
	return limits
}

var unescapeMount = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// add lists the file in a group's directory, and in each one above it that is
// mounted.
func (l *Limits) add(mounts, fileSystem, group, file string) {
	if slices.Contains(strings.Split(group, "/"), "..") {
		return // the group lies outside this namespace
	}
	for line := range strings.Lines(mounts) {
		// ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != fileSystem || fileSystem == "cgroup" && !hasMemory(kind[2]) {
			continue
		}
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(unescapeMount.Replace(mount[3]), "/")+"/")
		if !inside {
			continue
		}
		for dir := path.Clean("/" + below); ; dir = path.Dir(dir) {
			l.files = append(l.files, path.Join(".", unescapeMount.Replace(mount[4]), dir, file))
			if dir == "/" {
				return
			}
		}
	}
}

func hasMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }
