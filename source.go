// Package allocprof has no API of its own. To profile a program, start at package
// sampler. For tests see sampler/alloctest, and for servers sampler/allochttp.
package allocprof

import "embed"

// Source is the library's own, for the allochook command to link into tests that do
// not import it. A package can embed only what lies below it, so this is at the root.
//
//go:embed dump/*.go stackcollect/*.go sampler/*.go sampler/*/*.go
//go:embed internal/*/*.go internal/*/*/*.go internal/*/*/*.s internal/output/report
var Source embed.FS
