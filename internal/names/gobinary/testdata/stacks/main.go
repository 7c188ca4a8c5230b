// Command stacks prints, as JSON, what the runtime says about its own code.
package main

import (
	"encoding/json"
	"os"
	"reflect"
	"runtime"
	"sort"
	"unsafe"

	"github.com/allocprof/allocprof/internal/names/gobinary/testdata/stacks/frame"
	"github.com/allocprof/allocprof/stackcollect"
)

type stack struct {
	Name              string
	Physical, Logical []uint64
}

var report struct {
	Version string
	Anchor  uint64 // of runtime.GC
	Stacks  []stack
	Frames  map[uint64]stackcollect.Frame
	Types   map[uint64]string
	Pointer [2]uint64 // the address of a variable, and the pointer in it
}

var target = 7
var pointer = &target

//go:noinline
func capture(name string) {
	s := stack{Name: name}
	for fp := frame.Pointer(); fp != nil; fp = *(*unsafe.Pointer)(fp) {
		s.Physical = append(s.Physical, *(*uint64)(unsafe.Add(fp, 8)))
	}
	var pcs [64]uintptr
	for _, pc := range pcs[:runtime.Callers(2, pcs[:])] {
		s.Logical = append(s.Logical, uint64(pc))
		report.Frames[uint64(pc)] = stackcollect.CallerFrame(pc)
	}
	report.Stacks = append(report.Stacks, s)
}

func inner()  { capture("inlined") }
func middle() { inner() }

type value struct{ name, padding string }

func (v value) Run() { capture(v.name) }

type embedder struct {
	_ int
	value
}

type box[T any] struct{ content T }

//go:noinline
func (b *box[T]) open() { capture("generic") }

//go:noinline
func run(r interface{ Run() }) { r.Run() }

//go:noinline
func call(f func()) { f() }

func panicInWrapper() {
	defer func() {
		capture("panic in a wrapper")
		_ = recover()
	}()
	run((*value)(nil))
}

func signal(done chan bool) {
	capture("goroutine")
	done <- true
}

func main() {
	report.Version = runtime.Version()
	report.Anchor = uint64(reflect.ValueOf(runtime.GC).Pointer())
	report.Frames = map[uint64]stackcollect.Frame{}
	report.Pointer = [2]uint64{uint64(uintptr(unsafe.Pointer(&pointer))), uint64(uintptr(unsafe.Pointer(pointer)))}

	middle()
	run(&value{name: "pointer wrapper"})
	run(&embedder{value: value{name: "embedded wrapper"}})
	call(value{name: "method value"}.Run)
	call(new(box[map[string][]int]).open)
	sort.Slice([]int{2, 1}, func(int, int) bool { capture("library"); return true })
	panicInWrapper()
	done := make(chan bool)
	go signal(done)
	<-done

	// Any address will do for naming, so sweep the text around the known ones.
	const step, reach = 197, 1 << 20
	end := reflect.ValueOf(main).Pointer() + 4096
	for pc := uintptr(report.Anchor) - min(reach, uintptr(report.Anchor)); pc < end; pc += step {
		report.Frames[uint64(pc)] = stackcollect.CallerFrame(pc)
	}

	report.Types = map[uint64]string{}
	for _, v := range []any{value{}, &embedder{}, []stack{}, map[string]int{}, box[int]{}} {
		report.Types[uint64(reflect.ValueOf(reflect.TypeOf(v)).Pointer())] = reflect.TypeOf(v).String()
	}
	if err := json.NewEncoder(os.Stdout).Encode(&report); err != nil {
		panic(err)
	}
}
