package alloctype

import (
	"math"
	"reflect"
	"runtime"
	"testing"
	"time"
	"unsafe"
)

func addressOf(t reflect.Type) uint64 { return uint64(reflect.ValueOf(t).Pointer()) }

func TestTypeAt(t *testing.T) {
	n := NewNamer(Self())
	for want, typ := range map[string]reflect.Type{
		"int":                   reflect.TypeFor[int](),
		"[]byte":                reflect.TypeFor[[]byte](),
		"*time.Time":            reflect.TypeFor[*time.Time](),
		"alloctype.Allocation":  reflect.TypeFor[Allocation](),
		"[2]map[string]any":     reflect.TypeFor[[2]map[string]any](),
		"<-chan error":          reflect.TypeFor[<-chan error](),
		"func(int) bool":        reflect.TypeFor[func(int) bool](),
		"struct{}":              reflect.TypeFor[struct{}](),
		"unsafe.Pointer":        reflect.TypeFor[unsafe.Pointer](),
		"interface { F() int }": reflect.TypeFor[interface{ F() int }](),
	} {
		if got, ok := n.TypeAt(addressOf(typ)); !ok || got != want {
			t.Errorf("TypeAt = %q, %v; want %q", got, ok, want)
		}
		for offset := uint64(1); offset < n.types.headerSize(); offset++ {
			if got, ok := n.TypeAt(addressOf(typ) + offset); ok {
				t.Errorf("%d bytes into %s is taken for %q", offset, want, got)
			}
		}
	}
}

var writable = [8]byte{1}

func TestAddressesOutsideTheImage(t *testing.T) {
	image, n := Self(), NewNamer(Self())
	onHeap := reflect.ArrayOf(12345, reflect.TypeFor[Allocation]())
	for _, addr := range []uint64{0, 8, addressOf(onHeap), uint64(uintptr(unsafe.Pointer(&writable))), 1 << 46, math.MaxUint64 - 7} {
		if image.Read(addr, make([]byte, 16)) {
			t.Errorf("%#x was read", addr)
		}
		if name, ok := n.TypeAt(addr); ok {
			t.Errorf("%#x is taken for %q", addr, name)
		}
		if name := n.Name(Allocation{Stack: []uintptr{uintptr(addr), uintptr(addr)}, Passed: uintptr(addr)}); name != "" {
			t.Errorf("a stack of %#x is named %q", addr, name)
		}
	}
	if name := n.Name(Allocation{}); name != "" {
		t.Errorf("an empty stack is named %q", name)
	}
}

func TestEveryPageInBoundsIsSafeToAskFor(t *testing.T) {
	start, end := Self().Types()
	if start == 0 || end <= start {
		t.Fatalf("the types of %s lie from %#x to %#x", runtime.Version(), start, end)
	}
	var word [8]byte
	for addr := start; addr+8 <= end; addr += 4096 {
		if !Self().Read(addr, word[:]) {
			t.Fatalf("%#x is among the types, but cannot be read", addr)
		}
	}
	for addr := self().readOnly.start; addr < self().readOnly.end; addr += 4096 {
		Self().Read(addr, word[:]) // holes between segments may fail, but not crash
	}
}
