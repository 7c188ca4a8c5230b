//go:build cmalloc

package main

import _ "github.com/allocprof/allocprof/sampler/cmalloc"
