package symbols

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/allocprof/allocprof/internal/names/elfimage"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func sampleFile(t testing.TB, name string) string {
	return string(must(os.ReadFile(filepath.Join("testdata", name)))(t))
}

func checkDisjoint(t *testing.T, functions []function) {
	var end uint64
	for _, f := range functions {
		if f.start < end || f.end <= f.start {
			t.Fatalf("%+v is empty, or starts before %#x", f, end)
		}
		end = f.end
	}
}

func FuzzShorten(f *testing.F) {
	for name := range shortNames {
		f.Add(name)
	}
	f.Add("_ZN4shop3BoxIiE4openIcEESt6vectorIT_SaIS4_EEiS4_")
	f.Fuzz(func(t *testing.T, name string) {
		name = demangleName(name)
		if short := shorten(name); len(short) > len(name) || short == "" && name != "" {
			t.Errorf("%q became %q", name, short)
		}
	})
}

func FuzzSections(f *testing.F) {
	f.Add(sampleFile(f, "chromium/server.a4.readelf-e"))
	f.Fuzz(func(t *testing.T, text string) {
		spans, err := parseSections(text)
		if err != nil {
			return
		}
		var written bytes.Buffer
		check(t, (&object{spans: spans}).writeSections(&written))
		if again := must(parseSections(written.String()))(t); !slices.Equal(again, spans) {
			t.Errorf("%v came back as %v", spans, again)
		}
	})
}

func FuzzNM(f *testing.F) {
	f.Add(sampleFile(f, "chromium/server.x7.nm"), sampleFile(f, "version1/libshop.so.0.sizes"))
	f.Fuzz(func(t *testing.T, nm, sizeText string) {
		sizes, _ := parseSizes(sizeText)
		if returns, _ := parseReturns(sizeText); !slices.IsSorted(returns) {
			t.Errorf("%x are out of order", returns)
		}
		o := object{spans: []span{{size: 1<<64 - 1, executable: true}}}
		if o.parseNM(nm, demangled, sizes) == nil {
			checkDisjoint(t, o.functions)
		}
	})
}

func FuzzDirectory(f *testing.F) {
	sample := fstest.MapFS{}
	for _, entry := range must(os.ReadDir("testdata/chromium"))(f) {
		sample[entry.Name()] = &fstest.MapFile{Data: []byte(sampleFile(f, "chromium/"+entry.Name()))}
	}
	fuzzed := []string{indexName, mapsName, "server.q1.readelf-wL"}
	f.Add(sample[fuzzed[0]].Data, sample[fuzzed[1]].Data, sample[fuzzed[2]].Data)
	f.Fuzz(func(t *testing.T, index, maps, sources []byte) {
		for i, data := range [][]byte{index, maps, sources} {
			sample[fuzzed[i]] = &fstest.MapFile{Data: data}
		}
		d, err := readDirectory(sample)
		if err != nil {
			return
		}
		s := Symbolizer{directory: d}
		for _, c := range chromiumClaims {
			if s.Function(c.address) == "" {
				t.Errorf("%#x has neither a name nor its number", c.address)
			}
			s.Type(c.address)
		}
	})
}

// smallLibrary returns a shared library without padding, or nil without gcc.
func smallLibrary(t testing.TB) []byte {
	library := filepath.Join(t.TempDir(), "small.so")
	if gocommand.Command("gcc", "-shared", "-nostdlib", "-Wl,-N,--build-id", "-fPIC", "-o", library, "testdata/cpp/library.c").Run() != nil {
		return nil
	}
	return must(os.ReadFile(library))(t)
}

// exerciseELF reports whether data was accepted.
func exerciseELF(t *testing.T, data []byte) bool {
	file, err := elfimage.New(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return false
	}
	_, _ = file.Load()
	o, err := readELF(file)
	if err != nil {
		return false
	}
	checkDisjoint(t, o.functions)
	for _, fn := range o.functions {
		o.framesAt(fn.start)
	}
	return true
}

func FuzzELF(f *testing.F) {
	f.Add([]byte("\x7fELF"))
	f.Add(smallLibrary(f))
	f.Fuzz(func(t *testing.T, data []byte) { exerciseELF(t, data) })
}

func TestAnyOneDamagedByteIsSurvived(t *testing.T) {
	library := smallLibrary(t)
	if runtime.GOOS != "linux" || library == nil {
		t.Skip("needs gcc on Linux")
	}
	if !exerciseELF(t, library) {
		t.Fatal("the sound library is refused")
	}
	refused := 0
	for i, sound := range library {
		for _, library[i] = range []byte{0, 0x7f, 0xff} {
			if !exerciseELF(t, library) {
				refused++
			}
		}
		library[i] = sound
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
