package alloctype

import "strings"

// product is what a runtime function makes of the type that it is given.
type product uint8

const (
	nothing product = iota // the function is not an allocator
	object
	slice // given the element type
	channel
	mapPart
	mapHeader // of a map made without a size: given no type
	fixed     // always the same thing
)

// allocator describes a function that compiled code calls to allocate.
type allocator struct {
	makes product
	// typeArg is the integer register argument that holds the type.
	typeArg int
	name    string // of a fixed product
}

var allocators = map[string]allocator{
	"runtime.newobject":               {makes: object},
	"runtime.convT":                   {makes: object},
	"runtime.convTnoptr":              {makes: object},
	"reflect.unsafe_New":              {makes: object},
	"internal/reflectlite.unsafe_New": {makes: object},

	"runtime.makeslice":           {makes: slice},
	"runtime.makeslice64":         {makes: slice},
	"runtime.makeslicecopy":       {makes: slice},
	"runtime.newarray":            {makes: slice},
	"runtime.moveSlice":           {makes: slice},
	"runtime.moveSliceNoCap":      {makes: slice},
	"runtime.growslice":           {makes: slice, typeArg: 4},
	"runtime.growsliceBuf":        {makes: slice, typeArg: 4},
	"runtime.growsliceNoAlias":    {makes: slice, typeArg: 4},
	"runtime.growsliceBufNoAlias": {makes: slice, typeArg: 4},
	"reflect.unsafe_NewArray":     {makes: slice},
	"reflect.growslice":           {makes: slice},

	"runtime.makechan":   {makes: channel},
	"runtime.makechan64": {makes: channel},

	"runtime.makemap_small":       {makes: mapHeader},
	"runtime.makemap":             {makes: mapPart},
	"runtime.makemap64":           {makes: mapPart},
	"runtime.mapassign":           {makes: mapPart},
	"runtime.mapassign_fast32":    {makes: mapPart},
	"runtime.mapassign_fast32ptr": {makes: mapPart},
	"runtime.mapassign_fast64":    {makes: mapPart},
	"runtime.mapassign_fast64ptr": {makes: mapPart},
	"runtime.mapassign_faststr":   {makes: mapPart},
	"maps.clone":                  {makes: mapPart},

	// These box every type of one layout, and pass the allocator a stand-in.
	"runtime.convT16":     {makes: fixed, name: "boxed 2-byte value"},
	"runtime.convT32":     {makes: fixed, name: "boxed 4-byte value"},
	"runtime.convT64":     {makes: fixed, name: "boxed 8-byte value"},
	"runtime.convTstring": {makes: fixed, name: "boxed string"},
	"runtime.convTslice":  {makes: fixed, name: "boxed slice"},

	// The runtime fills these now and then, at a line that seems not to allocate.
	"runtime.buildTypeAssertCache":      {makes: fixed, name: "type assertion cache"},
	"runtime.buildInterfaceSwitchCache": {makes: fixed, name: "type switch cache"},

	"runtime.slicebytetostring":   {makes: fixed, name: "string"},
	"runtime.slicerunetostring":   {makes: fixed, name: "string"},
	"runtime.intstring":           {makes: fixed, name: "string"},
	"runtime.rawstring":           {makes: fixed, name: "string"},
	"runtime.rawstringtmp":        {makes: fixed, name: "string"},
	"runtime.gostring":            {makes: fixed, name: "string"},
	"runtime.concatstrings":       {makes: fixed, name: "string"},
	"runtime.concatstring2":       {makes: fixed, name: "string"},
	"runtime.concatstring3":       {makes: fixed, name: "string"},
	"runtime.concatstring4":       {makes: fixed, name: "string"},
	"runtime.concatstring5":       {makes: fixed, name: "string"},
	"runtime.rawbyteslice":        {makes: fixed, name: "[]byte"},
	"runtime.stringtoslicebyte":   {makes: fixed, name: "[]byte"},
	"runtime.gobytes":             {makes: fixed, name: "[]byte"},
	"runtime.concatbytes":         {makes: fixed, name: "[]byte"},
	"runtime.concatbyte2":         {makes: fixed, name: "[]byte"},
	"runtime.concatbyte3":         {makes: fixed, name: "[]byte"},
	"runtime.concatbyte4":         {makes: fixed, name: "[]byte"},
	"runtime.concatbyte5":         {makes: fixed, name: "[]byte"},
	"internal/bytealg.MakeNoZero": {makes: fixed, name: "[]byte"},
	"runtime.rawruneslice":        {makes: fixed, name: "[]rune"},
	"runtime.stringtoslicerune":   {makes: fixed, name: "[]rune"},
}

// isMalloc reports whether the function is mallocgc, one of its variants, or a
// hook in them.
func isMalloc(function string) bool {
	return strings.HasPrefix(function, "runtime.mallocgc") || strings.HasPrefix(function, "runtime.allocprof")
}

// isMapCode reports whether the function is part of the implementation of maps.
func isMapCode(function string) bool {
	return strings.HasPrefix(function, "internal/runtime/maps.")
}

// allocatorNamed also knows the variants of mallocgc for one size class, which
// compiled code calls in place of newobject.
func allocatorNamed(function string) allocator {
	if strings.HasPrefix(function, "runtime.mallocgc") && strings.Contains(function, "SC") {
		return allocator{makes: object, typeArg: 1}
	}
	return allocators[function]
}
