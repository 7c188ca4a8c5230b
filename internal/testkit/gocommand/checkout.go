package gocommand

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// startDir is the package's folder in a test, whatever t.Chdir does later.
var startDir, startErr = os.Getwd()

// Root returns the folder of the checkout.
func Root() (string, error) {
	if startErr != nil {
		return "", startErr
	}
	// The test cache ignores files outside the test's own module, and judges
	// that by the path's prefix. So the path keeps its "..", for the tests in bench.
	for dir := startDir; ; dir += string(filepath.Separator) + ".." {
		root := filepath.Clean(dir)
		if isRoot(root) {
			return root, openFolders(dir)
		}
		if root == filepath.Dir(root) {
			return "", fmt.Errorf("%s is not in a checkout of %s", startDir, Module)
		}
	}
}

func isRoot(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	words := strings.Fields(string(text))
	return len(words) >= 2 && words[0] == "module" && words[1] == Module
}

// openFolders lists dir and all below it. For a folder that a test opens, the
// cache's key has the name, size and time of each file in it.
func openFolders(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" {
			if err := openFolders(dir + string(filepath.Separator) + entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}
