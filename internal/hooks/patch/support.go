package patch

import (
	"errors"
	"fmt"
	"go/version"
	"slices"
	"strings"
)

// Finding every place is not proof enough: a new release may free objects in
// a way that the hooks never see. So each is added here after its tests pass.
var (
	releases = []string{"go1.26", "go1.27"}
	targets  = []string{"linux/amd64", "linux/arm64", "linux/386", "darwin/amd64", "darwin/arm64"}
)

// Toolchain is what is about to compile package runtime.
type Toolchain struct {
	Version     string   // such as go1.26.8
	Experiments []string // those that differ from the default
	Target      string   // GOOS/GOARCH
}

// Check says why the toolchain's runtime cannot be hooked, if so.
func (t Toolchain) Check() error {
	switch {
	case strings.Contains(t.Version, "devel"):
		return fmt.Errorf("it is a development toolchain, and this allochook knows only the releases of %s", strings.Join(releases, " and "))
	case !slices.Contains(releases, version.Lang(t.Version)):
		return fmt.Errorf("this allochook knows the runtimes of %s", strings.Join(releases, " and "))
	case !slices.Contains(targets, t.Target):
		return fmt.Errorf("the target %s is not one of %s", t.Target, strings.Join(targets, ", "))
	case slices.Contains(t.Experiments, "runtimefreegc"):
		return errors.New("GOEXPERIMENT=runtimefreegc reuses objects without a sweep, where the hooks cannot see it")
	}
	return nil
}
