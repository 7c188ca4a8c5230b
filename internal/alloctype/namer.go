package alloctype

// Allocation is what an engine knows of an allocation.
type Allocation struct {
	// Stack is as from runtime.Callers, leaf first, with the runtime's frames.
	Stack []uintptr
	// Passed is the address of the type that mallocgc got, or 0.
	Passed uintptr
	// Size is the size class, or 0 if it is not known.
	Size int64
}

// Namer names the types of one program. It caches what it reads, and is not
// safe for concurrent use.
type Namer struct {
	image Image
	types *descriptors
}

// NewNamer returns a Namer for the program in image.
func NewNamer(image Image) *Namer {
	return &Namer{image: image, types: newDescriptors(image)}
}

// TypeAt names the type whose descriptor is at addr, which may be any address.
func (n *Namer) TypeAt(addr uint64) (string, bool) {
	t := n.types.at(addr)
	if t == nil {
		return "", false
	}
	return spell(t.name), true
}

// Name returns what was allocated, as a Go programmer writes it, or "" if that
// cannot be known.
func (n *Namer) Name(a Allocation) string {
	for _, pc := range a.Stack {
		function, _, _ := n.image.Func(uint64(pc) - 1)
		if isMalloc(function) {
			continue
		}
		by, t := allocators[function], n.types.at(uint64(a.Passed))
		switch {
		case by.makes == fixed:
			return by.name
		case t == nil || isMapCode(function):
		case by.makes == slice:
			return allocatedName("[]" + t.name)
		case by.makes == object:
			return objectName(t)
		}
		break
	}
	return ""
}
