package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyTheGoCommandsOwnStrippingIsUndone(t *testing.T) {
	with, without := filepath.Join(t.TempDir(), "with"), filepath.Join(t.TempDir(), "without")
	if err := errors.Join(os.WriteFile(with, []byte(holdersImport+"/a\n"), 0o600), os.WriteFile(without, []byte("packagefile fmt=/a\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ imports, flags, want string }{
		{with, "-s -w -buildmode=exe", "-buildmode=exe"},
		{with, "-s -w -buildmode=exe -s -w", "-buildmode=exe -s -w"},
		{with, "-buildmode=exe -s -w", "-buildmode=exe -s -w"},
		{with, "-V=full", "-V=full"},
		{without, "-s -w -buildmode=exe", "-s -w -buildmode=exe"},
	} {
		args := linkWithDWARF(append([]string{"-importcfg", c.imports}, strings.Fields(c.flags)...))
		if got := strings.Join(args[2:], " "); got != c.want {
			t.Errorf("%s, %s holders: got %s, want %s", c.flags, filepath.Base(c.imports), got, c.want)
		}
	}
}
