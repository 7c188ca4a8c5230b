// Package allocprof has no API. To profile a program, start at package sampler.
// For tests see sampler/alloctest, and for servers sampler/allochttp.
package allocprof

import (
	"embed"
	"io/fs"
	_ "unsafe" // for go:linkname
)

// The library's own source, which allochook links into tests that do not import
// it. A package can embed only what lies below it, so this one is at the root.
//
//go:embed dump/*.go dump/report stackcollect/*.go sampler/*.go sampler/*/*.go sampler/internal/*/*.go
//go:embed internal/*/*.go internal/*/*/*.go
var files embed.FS

// Command allochook links to this.
//
//go:linkname source allocprof.source
func source() fs.FS { return files }
