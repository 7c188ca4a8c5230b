// Package oracles tests allocprof against other projects' libraries. The tests
// are in this module so that allocprof's users need not require those libraries.
package oracles
