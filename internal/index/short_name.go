package index

import "strings"

// ShortName drops the folders from the linker's name of a function or a variable:
// "net/http.serve" is "http.serve". A major version is no name, so it keeps the
// folder before it, as in "ants/v2.NewPool".
func ShortName(name string) string {
	qualified, _, _ := strings.Cut(name, "[")
	last := strings.LastIndexByte(qualified, '/') + 1
	element, _, _ := strings.Cut(qualified[last:], ".")
	if last > 0 && len(element) > 1 && strings.TrimRight(element, "0123456789") == "v" {
		last = strings.LastIndexByte(qualified[:last-1], '/') + 1
	}
	return name[last:]
}
