package profiletest

import (
	"fmt"

	"github.com/allocprof/allocprof/stackcollect"
)

// Held returns a profile of holders, whose cache has that many values of 1 KiB.
func Held(cached int64) *stackcollect.Profile {
	type steps = []stackcollect.Step
	held := func(objects, size int64, exclusive int, path steps, functions ...string) stackcollect.Entry {
		e := stackcollect.Entry{Stats: stackcollect.Stats{Allocs: objects, AllocBytes: objects * size}, Type: "[]byte", Holder: path, Exclusive: exclusive}
		for i, function := range functions {
			e.Stack = append(e.Stack, stackcollect.Frame{Function: function, File: "/src/shop.go", Line: 10 + i})
		}
		return e
	}
	server, cache := stackcollect.Step{Text: "main.server"}, stackcollect.Step{Text: ".cache", Note: fmt.Sprint(cached, " entries")}
	key := stackcollect.Step{Text: "[key]"}
	blocked := stackcollect.Step{Text: "goroutines at shop.go:97", Note: "20 goroutines, chan send", File: "/src/shop.go", Line: 97}
	return Of(
		held(cached, 512, 4, steps{server, cache, key, {Text: ".body"}}, "io.ReadAll", "main.fetch"),
		held(cached, 512, 1, steps{server, cache, key, {Text: ".header"}}, "io.ReadAll", "main.fetch"),
		held(10, 16, 3, steps{server, cache, key}),
		held(1, 8<<10, 2, steps{server, {Text: ".log"}}),
		held(20, 2<<10, 2, steps{blocked, {Text: ": body"}}, "main.read"),
	)
}
