// Package dump writes a profile for people and for other tools.
//
// Each format is a function from an io.Writer to a [Dumper]. Start with [Table]
// for a ranking in the terminal, [HTML] for a flame graph in one file, or
// [Pprof] for go tool pprof. [JSON] is the only one that keeps everything.
//
// Give the Dumper to sampler.Session.StopWith or Session.Dump, or call its Dump
// method with a [stackcollect.Profile]. The first two build no Profile, and so
// take a fraction of the memory. A Dumper of your own always gets a Profile.
package dump

import "github.com/allocprof/allocprof/stackcollect"

// Dumper receives a profile. It must not change it.
type Dumper interface {
	Dump(*stackcollect.Profile) error
}
