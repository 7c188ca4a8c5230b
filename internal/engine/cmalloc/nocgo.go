//go:build !cgo

package cmalloc

import "github.com/allocprof/allocprof/internal/hooks/ctable"

const obstacle = ctable.NoCgo
