// Package memlimit finds how much memory this process may use.
package memlimit

import (
	"math"
	"os"
	"path"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// statFile gives, in version 1, the limit of ancestors that a container cannot
// see. On Amazon ECS, that of the task may be the only one.
const statFile = "memory.stat"

// For no limit, version 2 says "max", and version 1 a number near 2^63.
const unlimited = 1 << 62

// Limits reads the limits anew each time, since both kinds can change while a
// process runs.
type Limits struct {
	read  func(path string) string // "" if it fails
	files []string
}

// Find locates the control groups that limit this process. Only Linux has any.
func Find() Limits {
	own.Do(func() { own.Limits = find(readFile) })
	return own.Limits
}

var own struct {
	sync.Once
	Limits
}

func readFile(path string) string {
	text, _ := os.ReadFile("/" + path)
	return string(text)
}

// Go returns GOMEMLIMIT, or 0 if there is none.
func Go() int64 {
	sample := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(sample)
	if limit := sample[0].Value.Uint64(); limit < math.MaxInt64 {
		return int64(limit)
	}
	return 0
}

// Lowest returns the lowest of GOMEMLIMIT and the limits of the process's
// control group and its ancestors, and which kind it is. It returns 0 if there
// is none.
func (l Limits) Lowest() (bytes int64, kind string) {
	bytes, kind = Go(), "GOMEMLIMIT"
	if limit := l.Cgroup(); limit > 0 && (bytes == 0 || limit < bytes) {
		return limit, "the cgroup limit"
	}
	return bytes, kind
}

// Cgroup returns the lowest limit of the control groups, or 0 if there is none.
func (l Limits) Cgroup() (lowest int64) {
	for _, file := range l.files {
		limit, err := parseLimit(path.Base(file), l.read(file))
		if err == nil && limit > 0 && limit < unlimited && (lowest == 0 || limit < lowest) {
			lowest = limit
		}
	}
	return lowest
}

func parseLimit(file, text string) (int64, error) {
	if file == statFile {
		text = statValue(text, "hierarchical_memory_limit")
	}
	return strconv.ParseInt(strings.TrimSpace(text), 10, 64)
}

func find(read func(path string) string) Limits {
	limits, mounts := Limits{read: read}, read("proc/self/mountinfo")
	for line := range strings.Lines(read("proc/self/cgroup")) {
		// ID:CONTROLLERS:PATH, where version 2 names no controllers.
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			limits.add(mounts, "cgroup2", fields[2], "memory.max")
		case hasMemory(fields[1]):
			limits.add(mounts, "cgroup", fields[2], "memory.limit_in_bytes")
			limits.add(mounts, "cgroup", fields[2], statFile)
		}
	}
	return limits
}

func unescapeMount(name string) string {
	for _, escape := range [...][2]string{{`\040`, " "}, {`\011`, "\t"}, {`\012`, "\n"}, {`\134`, `\`}} {
		name = strings.ReplaceAll(name, escape[0], escape[1])
	}
	return name
}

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
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(unescapeMount(mount[3]), "/")+"/")
		if !inside {
			continue
		}
		for dir := path.Clean("/" + below); ; dir = path.Dir(dir) {
			l.files = append(l.files, path.Join(".", unescapeMount(mount[4]), dir, file))
			if dir == "/" {
				return
			}
		}
	}
}

func hasMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }
