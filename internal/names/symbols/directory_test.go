package symbols

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const server = 0x55aa00000000

var chromiumClaims = []claim{
	{"function", server + 0x1000, "_init"},
	{"function", server + 0x1020, ""},     // between sections
	{"function", server + 0x1100, "main"}, // at its very start; the last T of four aliases
	{"function", server + 0x11ff, "main"},
	{"function", server + 0x1200, "shop::Cart::operator()"}, // the first, where none is T
	{"function", server + 0x1300, "(anonymous namespace)::fill"},
	{"function", server + 0x1400, ""}, // data
	{"function", server + 0x15ff, "shop::make"},
	{"function", server + 0x1600, ""}, // past the text
	{"function", server + 0x1800, ""},
	{"function", server + 0x3100, ""},
	{"function", server + 0x100000, ""},
	{"function", 0xf7000410, "_ZN3old3runEv"},
	{"function", 0xf7000480, "kept(as it is)"},
	{"function", 0xf7100000, ""},
	{"function", 0, ""},
	{"function", 1<<64 - 1, ""},
	{"type", server + 0x3100, "shop::Cart"}, // NOBITS sections claim the same offset
	{"type", server + 0x3120, "shop::Box<int>"},
	{"type", server + 0x3101, ""},
	{"type", server + 0x3140, ""},
	{"type", server + 0x4100, ""}, // the same page of the file, mapped writable
	{"type", server + 0x1810, ""}, // in an executable mapping
	{"type", 0xf7000600, ""},
	{"type", 0, "no typeinfo"},
}

// editedSample copies the sample directory, passing each file through edit.
func editedSample(t *testing.T, edit func(name, text string) string) string {
	dir := t.TempDir()
	for _, entry := range must(os.ReadDir("testdata/chromium"))(t) {
		text := string(must(os.ReadFile(filepath.Join("testdata/chromium", entry.Name())))(t))
		check(t, os.WriteFile(filepath.Join(dir, entry.Name()), []byte(edit(entry.Name(), text)), 0o600))
	}
	return dir
}

func TestChromiumDirectory(t *testing.T) {
	checkClaims(t, must(Open("testdata/chromium"))(t), chromiumClaims)
	fromWindows := editedSample(t, func(_, text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n") })
	checkClaims(t, must(Open(fromWindows))(t), chromiumClaims)
	bareReturns := editedSample(t, func(_, text string) string { return strings.ReplaceAll(text, "\n", "\r") })
	checkClaims(t, must(Open(bareReturns))(t), chromiumClaims)
}

func TestVersion1Directory(t *testing.T) {
	checkClaims(t, must(Open("testdata/version1"))(t), []claim{
		{"function", 0x7f0000001100, "shop::Cart::add"},
		{"function", 0x7f000000111f, "shop::Cart::add"},
		{"function", 0x7f0000001120, ""}, // past its size
		{"function", 0x7f0000001200, "checkout"},
		{"type", 0x7f0000003d00, "shop::Cart"},
	})
}

func TestDamagedDirectoryNamesTheCause(t *testing.T) {
	for _, c := range []struct{ file, old, new, phrase string }{
		{indexName, `"server.x7.nm"`, `"../server.x7.nm"`, "not the name of a file in the directory"},
		{indexName, `"server.x7.nm"`, `"/server.x7.nm"`, "not the name of a file in the directory"},
		{indexName, `"server.x7.nm"`, `"."`, "not a regular file"},
		{indexName, `"server.x7.nm"`, `"absent.nm"`, "absent.nm"},
		{indexName, `"bsd"`, `"sysv"`, `the nm format is "sysv"`},
		{indexName, `"readelf-e"`, `"other"`, `lacks "nm" or "readelf-e"`},
		{indexName, `"size"`, `"allocprof": {"version": 2}, "size"`, "version 2"},
		{indexName, `{`, `[`, indexName},
		{mapsName, "r-xp", "what", "maps: line 2"},
		{"server.x7.nm", "0000000000001000 T", "00000000000010zz T", "server.x7.nm: line 3"},
		{"server.a4.readelf-e", "Section Headers:", "", "readelf -eW"},
		{"server.a4.readelf-e", "001000 000020", "", "line 7"},
		{"server.a4.readelf-e", "[ 1]", "1", "line 7"},
		{"server.x7.nm", sampleFile(t, "chromium/server.x7.nm"), "", "server.x7.nm: it is empty"},
		{mapsName, sampleFile(t, "chromium/maps"), "", "maps: it is empty"},
		{"server.q1.readelf-wL", " main.cc", "", "line 1"},
	} {
		_, err := Open(editedSample(t, func(name, text string) string {
			if name == c.file {
				return strings.Replace(text, c.old, c.new, 1)
			}
			return text
		}))
		wantError(t, err, c.phrase)
	}
	_, err := Open(t.TempDir())
	wantError(t, err, "not a prepared directory")
}

func TestLinkOutOfTheDirectoryIsRefused(t *testing.T) {
	dir := editedSample(t, func(_, text string) string { return text })
	inside, outside := filepath.Join(dir, "server.x7.nm"), filepath.Join(t.TempDir(), "outside.nm")
	check(t, os.Rename(inside, outside))
	if err := os.Symlink(outside, inside); err != nil {
		t.Skip(err)
	}
	_, err := Open(dir)
	wantError(t, err, "escapes")
}
