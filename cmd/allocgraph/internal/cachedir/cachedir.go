// Package cachedir moves go-graphviz's cache of compiled code to a place of the
// user's own. Import it for that effect.
//
// go-graphviz's init keeps that cache under the temporary directory, runs the
// code that it finds there, whoever wrote it, and panics if it cannot add to it.
// Only the environment can steer it, so this init must run first. It does: Go
// initializes ready packages in order of import path, and go-graphviz waits for
// github.com/tetratelabs/wazero, which sorts after this package and needs all
// that this one imports. Keep the imports to os and path/filepath.
package cachedir

import (
	"os"
	"path/filepath"
)

func init() {
	dir := writableCache()
	if dir == "" {
		dir = os.DevNull // nothing can be made in it, so there will be no cache
	}
	_ = os.Setenv("TMPDIR", dir)
	_ = os.Setenv("TMP", dir) // Windows
}

func writableCache() string {
	dir := os.Getenv("ALLOCGRAPH_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(base, "allocgraph")
	}
	if dir == "off" || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	probe, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return ""
	}
	_ = probe.Close()
	_ = os.Remove(probe.Name())
	return dir
}
