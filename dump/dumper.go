// Package dump writes a [stackcollect.Profile] for people and for other tools.
package dump

import "github.com/allocprof/allocprof/stackcollect"

// Dumper receives a profile. It must not change it.
type Dumper interface {
	Dump(*stackcollect.Profile) error
}
