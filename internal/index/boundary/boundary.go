// Package boundary converts between an index and the Profile of users' code.
//
// The conversions lie in package stackcollect, whose own queries need them, and
// are reached by linkname so that they are no part of its API.
package boundary

import (
	_ "unsafe" // for go:linkname

	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/stackcollect"
)

// Index returns p's index, with the entries in p's order, or nil for nil.
//
//go:linkname Index github.com/allocprof/allocprof/stackcollect.indexOf
func Index(p *stackcollect.Profile) *index.Index

// Profile returns x as a Profile, which shares nothing that can change, or nil
// for nil.
//
//go:linkname Profile github.com/allocprof/allocprof/stackcollect.profileOf
func Profile(x *index.Index) *stackcollect.Profile

// Sum returns a collector's figures as the index has them.
//
//go:linkname Sum github.com/allocprof/allocprof/stackcollect.indexSum
func Sum(s stackcollect.Sum) index.Sum

// Dumper is dump.Dumper, which lies above this package.
type Dumper interface {
	Dump(*stackcollect.Profile) error
}

// Dump gives x to d, and builds a Profile only if d is users' code.
func Dump(d Dumper, x *index.Index) error {
	if writer, ok := d.(index.Writer); ok {
		return writer.WriteIndex(x)
	}
	return d.Dump(Profile(x))
}

// Writer is a Dumper of the library's own.
type Writer func(*index.Index) error

// WriteIndex implements [index.Writer].
func (w Writer) WriteIndex(x *index.Index) error { return w(x) }

// Dump implements [Dumper].
func (w Writer) Dump(p *stackcollect.Profile) error { return w(Index(p)) }

// Inspector is a Dumper to which sampler.Session.Dump lends the session's own
// index, with no counter copied. It must not keep it, block, or call the session.
type Inspector func(*index.Index)

// WriteIndex implements [index.Writer].
func (inspect Inspector) WriteIndex(x *index.Index) error {
	inspect(x)
	return nil
}

// Dump implements [Dumper].
func (inspect Inspector) Dump(p *stackcollect.Profile) error { return inspect.WriteIndex(Index(p)) }
