package symbols

import (
	"context"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/names/elfimage"
	"github.com/allocprof/allocprof/internal/names/procmaps"
)

func TestNamesOutliveTheProcessAndItsBinaries(t *testing.T) {
	for name, build := range map[string]func(*testing.T, string) string{
		"C++ PIE": func(t *testing.T, dir string) string { return buildCPP(t, dir, "-pie", "-fPIE") },
		"C++ in one text": func(t *testing.T, dir string) string {
			return buildCPP(t, dir, "-no-pie", "-fno-pie", "-Wl,-z,noseparate-code")
		},
		"Go":              func(t *testing.T, dir string) string { return buildGo(t, dir) },
		"Go stripped PIE": func(t *testing.T, dir string) string { return buildGo(t, dir, "-buildmode=pie", "-ldflags=-s -w") },
	} {
		t.Run(name, func(t *testing.T) {
			home := awkwardDirectory(t)
			p := start(t, build(t, home))
			t.Setenv("PATH", "") // no nm, no readelf
			dir := p.prepare(t)
			p.stop()
			check(t, os.RemoveAll(home))
			checkClaims(t, must(Open(dir))(t), p.claims)
			profile, want := p.dump()
			checkNames(t, profile, dir, want)
		})
	}
}

func TestPrepareReadsTheRunningBuildAfterItIsReplaced(t *testing.T) {
	p := start(t, buildCPP(t, t.TempDir()))
	original := must(os.ReadFile(p.path))(t)
	check(t, os.Remove(p.path))
	buildCPP(t, filepath.Dir(p.path), "-DREBUILT")
	dir := p.prepare(t)
	checkClaims(t, must(Open(dir))(t), p.claims)
	profile, want := p.dump() // from before the mark of deletion
	checkNames(t, profile, dir, want)

	var index map[string]indexEntry
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, indexName)))(t), &index))
	entry := index[p.path+procmaps.DeletedSuffix]
	if entry.Size != int64(len(original)) || entry.SHA1 != fmt.Sprintf("%x", sha1.Sum(original)) {
		t.Errorf("files.json describes another file: %+v", entry)
	}
}

// The test takes the steps of Chromium's script, with the same tools.
func TestReadsWhatBinutilsPrint(t *testing.T) {
	p := start(t, buildCPP(t, t.TempDir()))
	dir, index := t.TempDir(), map[string]indexEntry{}
	write := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return name
	}
	for _, path := range []string{p.path, filepath.Join(filepath.Dir(p.path), "libshop.so")} {
		index[path] = indexEntry{
			NM:       &nmFile{File: write(filepath.Base(path)+".nm", tool(t, "nm", "-n", "--format", "bsd", "--demangle", path)), Format: "bsd"},
			Sections: &savedFile{write(filepath.Base(path)+".readelf-e", tool(t, "readelf", "-eW", path))},
		}
	}
	write(mapsName, []byte(p.maps))
	write(indexName, must(json.Marshal(index))(t))
	checkClaims(t, must(Open(dir))(t), p.claims)
}

func TestBinaryTakesLinkTimeAddresses(t *testing.T) {
	for _, path := range []string{buildCPP(t, t.TempDir(), "-no-pie"), buildGo(t, t.TempDir(), "-ldflags=-s -w")} {
		claims := slices.DeleteFunc(start(t, path).claims, func(c claim) bool { return c.name == "hidden_helper" })
		checkClaims(t, must(Open(path))(t), claims)
	}
}

// Only exported names are left, and the code between them is not theirs.
func TestStrippedLibrary(t *testing.T) {
	library := filepath.Join(t.TempDir(), "libshop.so")
	tool(t, "gcc", "-shared", "-fPIC", "-Wl,--build-id", "-o", library, "testdata/cpp/library.c")
	full := must(Open(library))(t)
	defer func(old string) { debugDirectory = old }(debugDirectory)
	debugDirectory = t.TempDir()
	id := full.binary.buildIDs[0]
	debugFile := filepath.Join(debugDirectory, id[:2], id[2:]+".debug")
	check(t, os.Mkdir(filepath.Dir(debugFile), 0o700))
	tool(t, "objcopy", "--only-keep-debug", library, debugFile)
	tool(t, "strip", library)

	withDebugFile := must(Open(library))(t)
	check(t, os.Remove(debugFile))
	bare := must(Open(library))(t)
	seen := map[string]bool{}
	for address := range uint64(1 << 14) {
		want := full.Function(address)
		seen[want] = true
		if got := withDebugFile.Function(address); got != want {
			t.Fatalf("with the debug file, %#x is %s, want %s", address, got, want)
		}
		if !strings.HasPrefix(want, "library_") {
			want = unknown(address)
		}
		if got := bare.Function(address); got != want {
			t.Fatalf("stripped, %#x is %s, want %s", address, got, want)
		}
	}
	if !seen["hidden_helper"] || !seen["library_call"] {
		t.Error("the sweep missed the library's functions")
	}
}

// Today's table is one that debug/gosym reads too, so it can stand in.
func TestOldGoFallsBackOnGosym(t *testing.T) {
	p := start(t, buildGo(t, t.TempDir(), "-ldflags=-s -w"))
	f := must(elfimage.Open(p.path))(t)
	defer f.Close()
	o := new(object)
	check(t, o.addOldGo(f))
	checkClaims(t, &Symbolizer{binary: o}, slices.DeleteFunc(p.claims, func(c claim) bool { return c.kind == "type" }))
}

func TestPrepareLosesNothingAndLeavesNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	full := t.TempDir()
	check(t, os.WriteFile(filepath.Join(full, mapsName), []byte("mine"), 0o600))
	_, err := Prepare(t.Context(), os.Getpid(), full)
	wantError(t, err, "is not empty")
	if got := must(os.ReadFile(filepath.Join(full, mapsName)))(t); string(got) != "mine" {
		t.Errorf("the directory's file now holds %.20q", got)
	}

	dir := filepath.Join(t.TempDir(), "new")
	_, err = Prepare(t.Context(), 1<<30, dir)
	wantError(t, err, "there is no process")
	_, err = prepare(t.Context(), t.TempDir(), []byte("1000-2000 r-xp 0 0:0 1 /gone (deleted)\n"), dir)
	wantError(t, err, "deleted or replaced")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Prepare(cancelled, os.Getpid(), dir); !errors.Is(err, context.Canceled) {
		t.Errorf("after Ctrl-C: %v", err)
	}
	if exists(dir) {
		t.Error("a failure left the directory behind")
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("error %v, want one that says %q", err, phrase)
	}
}
