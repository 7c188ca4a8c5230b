package objects

import "unsafe"

const (
	// leastMapped is the size from which an array lies outside the Go heap. There it grows
	// without being copied, starts no collection in a program that analyzes itself, and
	// goes back to the system at once.
	leastMapped = 256 << 10
	hugePage    = 2 << 20
	// reserveStep keeps small charges from each asking the budget.
	reserveStep = 1 << 20
)

// memory is where a graph's arrays come from. Their elements must hold no pointers.
type memory struct {
	budget Budget
	credit int64              // reserved, and not yet charged
	mapped map[uintptr][]byte // by address
}

// charge reserves memory that is about to be taken. The caller takes it even after a refusal:
// that shows in the budget's Err, which ends the load within one buffer of the file.
func (m *memory) charge(bytes int64) {
	m.credit -= bytes
	if m.credit < 0 {
		_ = m.budget.Reserve(reserveStep - m.credit)
		m.credit = reserveStep
	}
}

// extend adds n zero elements to an array, and returns them. The array may move.
func extend[T any](m *memory, array *[]T, n int) []T {
	from := len(*array)
	if n > cap(*array)-from {
		grow(m, array, from+n)
	}
	*array = (*array)[:from+n]
	return (*array)[from:]
}

func add[T any](m *memory, array *[]T, element T) { extend(m, array, 1)[0] = element }

func grow[T any](m *memory, array *[]T, length int) {
	size := int(unsafe.Sizeof(*new(T)))
	old, isMapped := m.mapped[addressOf(*array)]
	bytes := max(length, 2*cap(*array)) * size
	if bytes > hugePage {
		// Grow by an eighth, in whole huge pages so that the kernel need not split one.
		bytes = (max(length, cap(*array)+cap(*array)/8)*size + hugePage - 1) &^ (hugePage - 1)
	}
	m.charge(int64(bytes - len(old)))

	var larger []T
	if moved := m.remap(old, bytes); moved != nil {
		larger = unsafe.Slice((*T)(unsafe.Pointer(&moved[0])), bytes/size)
		if isMapped {
			*array = larger[:len(*array)]
			return
		}
	} else {
		larger = make([]T, bytes/size)
	}
	larger = larger[:copy(larger, *array)]
	release(m, array)
	*array = larger
}

// remap resizes a mapping, or makes one if old is nil. It returns nil if the memory must
// come from the Go heap.
func (m *memory) remap(old []byte, size int) (moved []byte) {
	switch {
	case old != nil:
		moved = remapMemory(old, size)
	case size >= leastMapped:
		moved = mapMemory(size)
	}
	if moved != nil {
		delete(m.mapped, addressOf(old))
		m.mapped[addressOf(moved)] = moved
	}
	return moved
}

// trim gives back the room that an array will not grow into.
func trim[T any](m *memory, array []T) []T {
	old, isMapped := m.mapped[addressOf(array)]
	if isMapped && len(array) > 0 {
		m.remap(old, len(array)*int(unsafe.Sizeof(array[0])))
	}
	return array[:len(array):len(array)]
}

func release[T any](m *memory, array *[]T) {
	if mapping, isMapped := m.mapped[addressOf(*array)]; isMapped {
		delete(m.mapped, addressOf(mapping))
		unmapMemory(mapping)
	}
	*array = nil
}

func addressOf[T any](array []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(array))) }

// Scratch returns n zeros that are charged to the graph's budget, and last until it is closed.
func Scratch[T uint32 | uint64](g *Graph, n int) (array []T) { return extend(&g.memory, &array, n) }

// MappedBytes returns the size of the arrays outside the Go heap.
func (g *Graph) MappedBytes() (n int64) {
	for _, mapping := range g.memory.mapped {
		n += int64(len(mapping))
	}
	return n
}

// Close ends the use of the graph and of its arrays.
func (g *Graph) Close() {
	for _, mapping := range g.memory.mapped {
		unmapMemory(mapping)
	}
	*g = Graph{}
}
