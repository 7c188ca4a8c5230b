package alloctest_test

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// verify runs one of the suites, and returns its output.
func verify(t *testing.T, suite string, wantCode int, args ...string) string {
	t.Helper()
	child := exec.Command(os.Args[0], append(args, "-test.timeout=2m")...)
	child.Env = append(os.Environ(), suiteVariable+"="+suite, "GOCOVERDIR="+t.TempDir())
	output, err := child.CombinedOutput()
	if code := child.ProcessState.ExitCode(); code != wantCode {
		t.Errorf("exit code %d (%v), want %d:\n%s", code, err, wantCode, output)
	}
	return regexp.MustCompile(`(?m)^coverage: .*\n`).ReplaceAllString(string(output), "")
}

// verdicts returns the paragraph on each test, by its name.
func verdicts(output string) (byTest map[string]string, names []string) {
	byTest = map[string]string{}
	for _, paragraph := range strings.Split(output, "\nalloctest: ")[1:] {
		name, rest, _ := strings.Cut(paragraph, " ")
		byTest[name], names = rest, append(names, name)
	}
	slices.Sort(names)
	return byTest, names
}

func TestVerifyPassesOneTimeSetUp(t *testing.T) {
	t.Parallel()
	output := verify(t, "clean", 0, "-test.v", "-test.count=2", "-test.shuffle=1")
	if strings.Count(output, "--- PASS") != 2*len(suites["clean"]) || !strings.HasSuffix(output, ")\nPASS\ntorn down\n") {
		t.Errorf("the output is not that of two runs:\n%s", output)
	}
}

func TestVerifyNamesTestLineAndHolder(t *testing.T) {
	t.Parallel()
	output := verify(t, "leaks", 1)
	byTest, names := verdicts(output)
	if want := []string{"TestGoroutine", "TestMemory", "TestSubtests", "TestThroughWorker"}; !slices.Equal(names, want) || !strings.HasSuffix(output, "\nFAIL\ntorn down\n") {
		t.Fatalf("%v are named, want %v:\n%s", names, want, output)
	}
	wantAll(t, byTest["TestMemory"], "128 B in 1 object per run", "alloctest_test.leaksMemory\n", "suites_test.go:")
	wantAll(t, byTest["TestGoroutine"], "in 1 goroutine per run", "alloctest_test.park\n", "started by alloctest_test.startParked\n")
	wantAll(t, byTest["TestSubtests"], "leaks 128 B in 1 object per run", "alloctest_test.leaksInSubtest.func1\n")
	wantAll(t, byTest["TestThroughWorker"], "leaks 128 B in 1 object per run", "on another goroutine")
	if runtime.GOOS == "linux" && !regexp.MustCompile(`held by (alloctest_test\.sessions|\(global .*map\[int\])`).MatchString(byTest["TestMemory"]) {
		t.Errorf("the holder is not named:\n%s", byTest["TestMemory"])
	}
}

func TestVerifyHeedsTheChoiceOfTests(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-test.run=Once|JSON", "-test.skip=Memory|Goroutine|Worker|/sub", "-test.list=Memory"} {
		if output := verify(t, "leaks", 0, flag); strings.Contains(output, "alloctest:") {
			t.Errorf("with %s:\n%s", flag, output)
		}
	}
}

func TestVerifyExplainsTestsThatCannotBeRepeated(t *testing.T) {
	t.Parallel()
	output := verify(t, "unrepeatable", 1)
	byTest, names := verdicts(output)
	if len(names) != len(suites["unrepeatable"]) {
		t.Errorf("want one verdict for each test:\n%s", output)
	}
	for test, cause := range map[string]string{
		"TestFails": "it fails on run 2", "TestPanics": `it panics with "registered twice"`,
		"TestSubtestPanics": "panic: in a subtest", "TestExits": "port in use",
	} {
		wantAll(t, byTest[test], "was not checked for leaks, since it cannot be repeated", cause)
	}
	wantAll(t, byTest["TestMemory"], "leaks ", "128 B in 1 object per run")
	verify(t, "unrepeatable", 0, "-test.run=Fails|TestPanics")
}

func TestVerifyKeepsTheFramingOfJSON(t *testing.T) {
	t.Parallel()
	// test2json takes a line that begins with this byte for an event.
	output := verify(t, "unrepeatable", 1, "-test.v=test2json", "-test.run=Memory")
	before, verdict, _ := strings.Cut(output, "\x16PASS\n")
	if strings.Count(before, "\x16=== RUN") != 1 || strings.Contains(verdict, "\x16") || !strings.HasPrefix(verdict, "alloctest: TestMemory leaks") {
		t.Errorf("got %q", output)
	}
}

func TestVerifyLeavesFailuresAlone(t *testing.T) {
	t.Parallel()
	if output := verify(t, "failing", 1); strings.Contains(output, "alloctest:") {
		t.Errorf("a package that failed was checked:\n%s", output)
	}
}
