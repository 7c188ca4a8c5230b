package memlimit

import (
	"path"
	"strconv"
	"strings"
)

// Usage returns the working set of the group with the lowest limit, or of the
// process's own group if none has one. As in Kubernetes, that is its usage less
// the inactive file cache. It returns 0 if it cannot be read.
func (l Limits) Usage() (bytes int64) {
	lowest := int64(-1)
	for _, file := range l.files {
		dir, name := path.Split(file)
		usageFile, cacheKey := "memory.current", "inactive_file"
		if name == statFile {
			continue
		} else if name != "memory.max" {
			usageFile, cacheKey = "memory.usage_in_bytes", "total_inactive_file"
		}
		limit, err := parseLimit(name, l.read(file))
		if err != nil || limit <= 0 || limit > unlimited {
			limit = unlimited
		}
		// A group comes before its ancestors, whose usage includes its own.
		if lowest >= 0 && (limit > lowest || limit == unlimited) {
			continue
		}
		if usage, err := strconv.ParseInt(strings.TrimSpace(l.read(dir+usageFile)), 10, 64); err == nil {
			cache, _ := strconv.ParseInt(statValue(l.read(dir+statFile), cacheKey), 10, 64)
			lowest, bytes = limit, max(usage-cache, 1)
		}
	}
	return bytes
}

func statValue(stat, key string) string {
	_, rest, _ := strings.Cut("\n"+stat, "\n"+key+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
