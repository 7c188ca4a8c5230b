// Command goprogram prints lines of "KIND ADDRESS NAME", then "ready", and waits
// for its input to end.
package main

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
)

type order struct{ id int }

//go:noinline
func (*order) ship() { inlined() }

func inlined() { leaf() }

//go:noinline
func leaf() {
	var stack [4]uintptr
	runtime.Callers(1, stack[:])
	for i, name := range []string{"main.leaf", "main.inlined", "main.(*order).ship", "main.main"} {
		say("frame", stack[i], name)
	}
}

func say(kind string, address uintptr, name string) { fmt.Printf("%s %#x %s\n", kind, address, name) }

func address(v any) uintptr { return reflect.ValueOf(v).Pointer() }

func main() {
	say("function", address(main), "main.main")
	say("function", address((*order).ship)+1, "main.(*order).ship")
	say("function", address(runtime.GC), "runtime.GC")
	say("function", address(reflect.TypeFor[order]()), "")
	say("type", address(reflect.TypeFor[order]()), "main.order")
	say("type", address(reflect.TypeFor[map[string][]*order]()), "map[string][]*main.order")
	say("type", address(reflect.TypeFor[order]())+8, "")
	say("type", address(main), "")
	new(order).ship()
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
