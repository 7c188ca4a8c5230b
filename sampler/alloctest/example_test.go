package alloctest_test

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

// t stands in for the *testing.T of a test. It prints the first line of a failure.
var t testing.TB = exampleTest{}

type exampleTest struct{ testing.TB }

func (exampleTest) Helper()             {}
func (exampleTest) Name() string        { return "Example" }
func (exampleTest) Logf(string, ...any) {}
func (exampleTest) Errorf(format string, args ...any) {
	headline, _, _ := strings.Cut(fmt.Sprintf(format, args...), "\n")
	fmt.Println(headline)
}

func ExampleNoLeak() {
	type entry struct {
		previous *entry
		_        [1000]byte
	}
	var undo *entry
	alloctest.NoLeak(t, func() { undo = &entry{previous: undo} }, alloctest.Runs(10), alloctest.Grace(10*time.Millisecond))
	// Output: memory leak: 1,024 B in 1 object per run, and still growing after 3,412 runs
}

func ExampleFindLeaks() {
	var log [][]byte
	found, err := alloctest.FindLeaks(func() {
		log = append(log, make([]byte, 4096))
	}, alloctest.Runs(5), alloctest.Grace(10*time.Millisecond))
	if err != nil {
		panic(err)
	}
	largest := found.Profile.Entries[0]
	fmt.Println(found.Leaks, found.BytesPerRun >= 4096, path.Base(largest.Stack[0].File))
	// Output: true true example_test.go
}

func ExampleVerifyTestMain() {
	// In one of the package's test files, as TestMain:
	testMain := func(m *testing.M) {
		alloctest.VerifyTestMain(m, alloctest.Ignore("k8s.io/klog/v2.*"))
	}
	_ = testMain
}

func ExampleMaxAllocs() {
	buffer := make([]byte, 0, 32)
	alloctest.MaxAllocs(t, 0, func() { buffer = strconv.AppendInt(buffer[:0], 1e9, 10) })

	var line string
	alloctest.MaxAllocs(t, 0, func() { line = strings.Repeat("ab", 40) })
	_ = line
	// Output: over budget: 1 allocation per run, want at most 0 (100 objects in 100 runs)
}

func ExampleMaxBytes() {
	var page []byte
	alloctest.MaxBytes(t, 1000, func() { page = make([]byte, 1000) })
	_ = page
	// Output: over budget: 1,024 B per run, want at most 1,000 B (100 objects in 100 runs)
}

func ExampleMaxLive() {
	testImport := func(t *testing.T) {
		alloctest.MaxLive(t, 64<<10, alloctest.Ignore("encoding/json.*"))
		// The rest of the test is checked.
	}
	_ = testImport
}

func ExampleBenchmark() {
	benchmarkQuote := func(b *testing.B) {
		alloctest.Benchmark(b, func() { _ = strconv.Quote("hello") })
	}
	_ = benchmarkQuote
}
