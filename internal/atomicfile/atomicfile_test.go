package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func text(content string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return errors.Join(err, result)
	}
}

func mustWrite(t *testing.T, path, content string) {
	t.Helper()
	if err := Write(path, text(content, nil)); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string, filesInDir int) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("content %.20q, error %v; want %q", got, err, want)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != filesInDir {
		t.Errorf("directory holds %v, want %d files", files, filesInDir)
	}
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	mustWrite(t, path, "old")
	failure := errors.New("failure")
	if err := Write(path, text(strings.Repeat("new", 1<<20), failure)); !errors.Is(err, failure) {
		t.Errorf("error %v, want %v", err, failure)
	}
	wantContent(t, path, "old", 1)
	mustWrite(t, path, "new")
	wantContent(t, path, "new", 1)
}

func TestErrorsNameTheFileAskedFor(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "missing", "out")
	if err := Write(path, text("", nil)); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("in a missing directory: %v", err)
	}
	if err := Write(dir, text("", nil)); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("onto a directory: %v", err)
	}
}

func TestLinksAndPermissionsSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := os.Symlink("target", link); err != nil {
		t.Fatal(err)
	}
	mustWrite(t, link, "old")
	if err := os.Chmod(target, 0o600); err != nil {
		t.Fatal(err)
	}
	mustWrite(t, link, "new")
	wantContent(t, target, "new", 2)
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o600 {
		t.Errorf("target is %v, error %v; want mode 0600", info, err)
	}
}
