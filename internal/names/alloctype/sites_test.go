package alloctype_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"
)

type (
	order struct {
		ID    int64
		Owner *string
		Total float64
	}
	// invoice has the size and the shape of order.
	invoice struct {
		ID    int64
		Owner *string
		Total float64
	}
	point       struct{ X, Y, Z int64 }
	page        struct{ Text [40 << 10]byte }
	header      map[string][]string
	orders      []order
	inbox       chan order
	wide        struct{ Words [40]int64 }
	list[T any] struct {
		next  *list[T]
		items []T
	}
)

func (o order) sum() float64 { return o.Total }

// Variables keep the compiler from folding a site away or onto the stack.
var (
	pointer  unsafe.Pointer
	boxed    any
	text     string
	action   func() float64
	many     = 100
	long     = strings.Repeat("é", 40)
	bytes    = []byte(long)
	runes    = []rune(long)
	counts   = map[string]int{"a": 1, "b": 2}
	oneOrder = order{ID: 1}
)

//go:noinline
func keep[T any](p *T) { pointer = unsafe.Pointer(p) }

//go:noinline
func keepSlice[T any](s []T) { pointer = unsafe.Pointer(unsafe.SliceData(s)) }

//go:noinline
func newOf[T any]() { keep(new(T)) }

//go:noinline
func variableOf[T any]() {
	var v T
	keep(&v)
}

//go:noinline
func sliceOf[T any]() { keepSlice(make([]T, many)) }

//go:noinline
func sliceAfterCalls[T any](depth int) {
	if depth > 0 {
		sliceAfterCalls[T](depth - 1)
		return
	}
	for range many {
		keep(&oneOrder)
	}
	sliceOf[T]()
}

//go:noinline
func (l *list[T]) add(item T) {
	l.items = make([]T, many)
	l.items[0] = item
}

//go:noinline
func appendTo[T any](items []T) { keepSlice(append(items, items...)) }

//go:noinline
func (l *list[T]) link() { l.next = &list[T]{} }

//go:noinline
func inClosure[T any]() func() { return func() { keepSlice(make([]T, many)) } }

//go:noinline
func either(first bool) {
	if first {
		keep(new(order))
	} else {
		keep(new(invoice))
	}
}

// inSwitch is dense enough for a jump table.
//
//go:noinline
func inSwitch[T any](n int) {
	switch n {
	case 0:
		keep(new([3]int64))
	case 1:
		keep(new([4]int64))
	case 2:
		keep(new([5]int64))
	case 3:
		keep(new([6]int64))
		fallthrough
	case 4:
		keepSlice(make([]T, many))
	case 5:
		keep(new([7]int64))
	case 6:
		keep(new([8]int64))
	case 7:
		keep(new([9]int64))
	case 8:
		keep(new([10]int64))
	}
}

//go:noinline
func withLargeFrame[T any]() {
	var scratch [8 << 10]int64
	for i := range many {
		scratch[i*i%len(scratch)]++
		keep(&oneOrder)
	}
	keepSlice(make([]T, many+int(scratch[many])))
}

func inlined() *order { return &order{ID: 1} }

var (
	orderList  list[order]
	addInvoice interface{ add(invoice) } = new(list[invoice])
	makeOrders                           = inClosure[order]()
	// The first reflect.New of a type makes its pointer type as well.
	_           = reflect.PointerTo(runTimeType)
	orderType   = reflect.TypeFor[order]()
	runTimeType = reflect.ArrayOf(77, orderType)
)

// sites lists allocating code, and every name that its allocations must get.
// "?" stands for unknown, and "|" parts names that depend on the compiler's flags.
var sites = []struct {
	name string
	run  func()
	// want holds unless there is another name for the hooked build, or for a
	// stack without the runtime's frames.
	want, hooked, trimmed string
}{
	{name: "new", run: func() { keep(new(order)) }, want: "pkg.order"},
	{name: "new without pointers", run: func() { keep(&point{X: 1}) }, want: "pkg.point"},
	{name: "new of a large object", run: func() { keep(new(page)) }, want: "pkg.page"},
	{name: "new of a tiny object", run: func() { keep(new(time.Duration)) }, want: "time.Duration"},
	{name: "new in an inlined call", run: func() { keep(inlined()) }, want: "pkg.order"},
	{name: "first branch", run: func() { either(true) }, want: "pkg.order"},
	{name: "second branch", run: func() { either(false) }, want: "pkg.invoice"},
	{name: "slice literal", run: func() { keepSlice([]int{many, 2, 3}) }, want: "[3]int"},

	{name: "make of bytes", run: func() { keepSlice(make([]byte, many)) }, want: "[]byte"},
	{name: "make of a named slice", run: func() { keepSlice(make(orders, many)) }, want: "[]pkg.order"},
	{name: "make of interfaces", run: func() { keepSlice(make([]any, many)) }, want: "[]any"},
	{name: "make and copy", run: func() {
		from := orderPointers
		to := make([]*order, len(from))
		copy(to, from)
		keepSlice(to)
	}, want: "[]*pkg.order"},
	{name: "make and copy without pointers", run: func() {
		from := runes
		to := make([]rune, len(from))
		copy(to, from)
		keepSlice(to)
	}, want: "?|[]int32"}, // optimized code calls mallocgc with no type
	{name: "append with pointers", run: func() { keepSlice(append(orderPointers, nil)) }, want: "[]*pkg.order"},
	{name: "append without pointers", run: func() { keepSlice(append(points, point{})) }, want: "[]pkg.point"},

	{name: "string from bytes", run: func() { text = string(bytes) }, want: "string"},
	{name: "string from runes", run: func() { text = string(runes) }, want: "string"},
	{name: "concatenation", run: func() { text = long + long + long }, want: "string"},
	{name: "bytes from string", run: func() { keepSlice([]byte(long)) }, want: "[]byte"},
	{name: "bytes from concatenation", run: func() { keepSlice([]byte(long + long)) }, want: "[]byte"},
	{name: "runes from string", run: func() { keepSlice([]rune(long)) }, want: "[]rune"},
	{name: "string builder", run: func() { text = strings.Repeat("ab", many) }, want: "[]byte"},

	{name: "map with a size", run: func() { boxed = make(map[string]int, 50*many) }, want: "map[string]int"},
	{name: "growing map", run: func() {
		m := map[int64]*order{}
		for i := range 20 * many {
			m[int64(i)] = nil
		}
		boxed = m
	}, want: "map[int64]*pkg.order"},
	{name: "named map", run: func() { boxed = header{long: nil} }, want: "map[string][]string"},
	{name: "map of large elements", run: func() { boxed = map[point]wide{{}: {}} }, want: "map[pkg.point]pkg.wide"},
	{name: "empty map", run: func() { boxed = map[string]int{} }, want: "map header"},
	{name: "cloned map", run: func() { boxed = maps.Clone(counts) }, want: "map[string]int"},

	{name: "unbuffered channel", run: func() { boxed = make(chan struct{}) }, want: "chan struct{}"},
	{name: "channel without pointers", run: func() { boxed = make(chan int, many) }, want: "chan int"},
	{name: "named channel", run: func() { boxed = make(inbox, many) }, want: "chan pkg.order"},
	{name: "channel of channels", run: func() { boxed = make(chan (<-chan int), 1) }, want: "chan (<-chan int)"},

	{name: "closure", run: func() { n := many; action = func() float64 { return float64(n) } }, want: "closure"},
	{name: "method value", run: func() { action = oneOrder.sum }, want: "closure"},
	{name: "struct like a closure", run: func() {
		keep(&struct {
			F  uintptr
			X0 int
		}{})
	}, want: "struct { F uintptr; X0 int }"},

	{name: "boxed struct", run: func() { boxed = oneOrder }, want: "pkg.order"},
	{name: "boxed struct without pointers", run: func() { boxed = point{X: int64(many)} }, want: "pkg.point"},
	{name: "boxed number", run: func() { boxed = float64(many) }, want: "boxed 8-byte value"},
	{name: "boxed string", run: func() { boxed = long }, want: "boxed string"},
	{name: "boxed slice", run: func() { boxed = bytes }, want: "boxed slice"},

	{name: "generic new of order", run: func() { newOf[order]() }, want: "pkg.order"},
	{name: "generic new of invoice", run: func() { newOf[invoice]() }, want: "pkg.invoice"},
	{name: "generic make", run: func() { sliceOf[invoice]() }, want: "[]pkg.invoice"},
	{name: "generic calls", run: func() { sliceAfterCalls[invoice](3) }, want: "[]pkg.invoice"},
	{name: "generic switch", run: func() { inSwitch[invoice](4) }, want: "[]pkg.invoice"},
	{name: "generic with a large frame", run: func() { withLargeFrame[order]() }, want: "[]pkg.order"},
	{name: "generic method", run: func() { orderList.add(order{}) }, want: "[]pkg.order"},
	{name: "generic literal", run: func() { orderList.link() }, want: "pkg.list[...]"},
	{name: "generic append", run: func() { appendTo(points) }, want: "[]pkg.point|?"}, // -race passes a shape
	{name: "generic variable", run: func() { variableOf[order]() }, want: "?"},
	{name: "generic library", run: func() { keepSlice(slices.Clone(points)) }, want: "[]pkg.point"},
	{name: "generic method by interface", run: func() { addInvoice.add(invoice{}) }, want: "?", hooked: "[]pkg.invoice"},
	{name: "generic closure", run: func() { makeOrders() }, want: "?", hooked: "[]pkg.order"},

	{name: "reflect.New", run: func() { pointer = reflect.New(orderType).UnsafePointer() }, want: "?", hooked: "pkg.order"},
	{name: "reflect.Value.Grow", run: func() {
		grown = nil
		reflect.ValueOf(&grown).Elem().Grow(many)
	}, want: "?", hooked: "[]pkg.order"},
	{name: "reflect.Value.Grow without pointers", run: func() {
		grownPoints = nil
		reflect.ValueOf(&grownPoints).Elem().Grow(many)
	}, want: "?", hooked: "[]pkg.point"},
	{name: "reflect.MakeMap", run: func() { boxed = reflect.MakeMap(reflect.TypeOf(counts)).Interface() }, want: "map header", trimmed: "?"},
	{name: "type made at run time", run: func() { pointer = reflect.New(runTimeType).UnsafePointer() }, want: "?"},
}

var (
	orderPointers = make([]*order, 4)
	points        = make([]point, 4)
	grown         []order
	grownPoints   []point
)
