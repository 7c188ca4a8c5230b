package goprocess

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/heapgraph/procmem"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

func openTest(t testing.TB) (*Process, *heapgraph.Program) {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("reads a process on linux/amd64 or linux/arm64")
	}
	program, release, err := heapgraph.OpenSelf()
	must(t, err)
	t.Cleanup(release)
	p, err := openSelf(program.Binary(), unlimited{})
	must(t, err)
	return p, program
}

const imagePage = 4096

// image is the pages of this process that one reading has touched.
type image struct {
	pages    map[uint64][]byte
	isFrozen bool
	// records has the addresses of the words that short reads took, which are the runtime's.
	records map[uint64]bool
}

func (*image) Size() uint64 { return 16 << 20 }

func (m *image) ReadAt(into []byte, address int64) (n int, err error) {
	for at := uint64(address); !m.isFrozen && at < uint64(address)+uint64(min(len(into), 512)); at += wordSize {
		m.records[at&^(wordSize-1)] = true
	}
	for n < len(into) {
		at := uint64(address) + uint64(n)
		page := m.pages[at/imagePage]
		if page == nil && !m.isFrozen {
			page = make([]byte, imagePage)
			if _, err := (procmem.Self{}).ReadAt(page, int64(at&^(imagePage-1))); err != nil {
				return n, err
			}
			m.pages[at/imagePage] = page
		}
		if page == nil {
			return n, io.ErrUnexpectedEOF
		}
		n += copy(into[n:], page[at%imagePage:])
	}
	return n, nil
}

// damage changes a word for each 13 bytes of a script, and returns how to undo that.
func (m *image) damage(words []uint64, script []byte) (undo func()) {
	saved := map[*[wordSize]byte][wordSize]byte{}
	for ; len(script) >= 13; script = script[13:] {
		at, value := words[int(binary.LittleEndian.Uint32(script)>>1)%len(words)], binary.LittleEndian.Uint64(script[5:])
		page := m.pages[at/imagePage]
		if page == nil {
			continue
		}
		word := (*[wordSize]byte)(page[at%imagePage:])
		if _, isSaved := saved[word]; !isSaved {
			saved[word] = *word
		}
		switch old := binary.LittleEndian.Uint64(word[:]); script[4] % 5 {
		case 1:
			value = old ^ 1<<(value%64)
		case 2:
			value = old + uint64(int8(value))*wordSize
		case 3:
			value = words[value%uint64(len(words))]
		case 4:
			value = at - value%8*wordSize // a list that leads to itself
		}
		binary.LittleEndian.PutUint64(word[:], value)
	}
	return func() {
		for word, old := range saved {
			*word = old
		}
	}
}

// readAll returns the graph, if one could be written.
func readAll(p *Process, source procmem.Source, fromOpen bool) ([]byte, error) {
	known := *p
	known.source = source
	if fromOpen {
		_ = known.findVariables(procmem.New(source, unlimited{}.Err))
	}
	// Damage that hides a variable would otherwise keep all the rest from being tried.
	known.variables, known.waitReasons = p.variables, p.waitReasons
	_, figuresErr := known.Figures(unlimited{})
	_, profileErr := known.Profile(unlimited{}, func(*Bucket, int) {})
	var graph bytes.Buffer
	_, err := known.WriteGraph(&graph, Options{Budget: unlimited{}})
	return graph.Bytes(), errors.Join(figuresErr, profileErr, err)
}

// Whatever the memory holds, a reading ends, and a graph that it writes can be analyzed.
func FuzzDamagedMemory(f *testing.F) {
	p, program := openTest(f)
	runtime.GC()
	m := &image{pages: map[uint64][]byte{}, records: map[uint64]bool{}}
	_, err := readAll(p, m, true)
	must(f, err)
	m.isFrozen = true
	words := slices.Sorted(maps.Keys(m.records))
	random := rand.NewChaCha8([32]byte{})
	for _, changes := range []int{0, 10, 100, 300, 1000, 3000} {
		script := make([]byte, 13*changes)
		_, _ = random.Read(script)
		f.Add(script, uint8(changes))
	}
	f.Fuzz(func(t *testing.T, script []byte, choice uint8) {
		// Opening and analyzing take most of the time.
		isThorough := choice%50 == 0
		defer m.damage(words, script)()
		graph, err := readAll(p, m, isThorough)
		if err != nil && len(script) > 0 {
			return
		}
		must(t, err)
		loaded, err := objects.Load(bytes.NewReader(graph), gobinary.Range{}, gobinary.Range{}, objects.Unlimited)
		must(t, err)
		loaded.Close()
		if isThorough {
			_, err = heapgraph.Analyze(bytes.NewReader(graph), program, heapgraph.Options{})
			must(t, err)
		}
	})
}
