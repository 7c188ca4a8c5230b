// Package hooked is the engine that reads what the patched runtime records.
package hooked

import (
	"errors"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/stacks"
)

// Present reports whether this binary has the patched runtime.
func Present() bool { return false }

func Open(engine.Config) (engine.Window, error) { return nil, errors.New("the runtime has no hooks") }
func Mute() bool                                { return false }
func Unmute(bool)                               {}
func Scope(tag string, f func())                { stacks.CallUser(f) }
func Own(owner engine.Owner, f func())          { stacks.CallUser(f) }

// Current returns the calling goroutine's tag, owner and pprof labels.
func Current() (tag string, owner engine.Owner, labels map[string]string) { return "", 0, nil }

// Adopt gives the rest of the calling goroutine's allocations to owner.
func Adopt(owner engine.Owner) (previous engine.Owner) { return 0 }
