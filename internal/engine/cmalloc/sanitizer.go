//go:build cgo && !(linux && !android && (amd64 || arm64) && !asan && !msan)

package cmalloc

import "github.com/allocprof/allocprof/internal/hooks/ctable"

const obstacle = ctable.Sanitizer
