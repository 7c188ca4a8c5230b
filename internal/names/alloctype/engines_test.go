package alloctype_test

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
	"github.com/allocprof/allocprof/sampler"
)

func TestSitesThroughTheSampler(t *testing.T) {
	needCallSites(t)
	session, err := sampler.Start(sampler.Rate(1))
	if err != nil {
		t.Fatal(err)
	}
	runSites()
	p, err := session.Stop()
	if err != nil {
		t.Fatal(err)
	}
	names := newSiteNames()
	for _, e := range p.Entries {
		var functions []string
		for _, f := range e.Stack {
			functions = append(functions, f.Function)
		}
		names.add(functions, e.Type)
	}
	names.check(t, sampler.Hooked(), false)
}

func TestOtherKindsOfBuild(t *testing.T) {
	if testing.Short() || sampler.Hooked() || runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("builds for linux/amd64 and linux/arm64 with the go command")
	}
	for _, build := range []struct {
		name, needs string
		env, flags  []string
	}{
		{name: "stripped PIE", flags: []string{"-buildmode=pie", "-ldflags=-s -w"}},
		{name: "race", needs: "gcc", env: []string{"CGO_ENABLED=1"}, flags: []string{"-race", "-skip=EveryNewObject"}},
		{name: "unoptimized", flags: []string{"-gcflags=all=-N -l"}},
		{name: "arm64", needs: "qemu-aarch64", env: []string{"GOARCH=arm64", "CGO_ENABLED=0"}, flags: []string{"-exec=qemu-aarch64"}},
	} {
		t.Run(build.name, func(t *testing.T) {
			if _, err := exec.LookPath(build.needs); build.needs != "" && err != nil {
				t.Skip(err)
			}
			cmd := gocommand.Command("go", slices.Concat([]string{"test", "-short", "-vet=off", "-skip=Random"}, build.flags)...)
			cmd.Env = append(os.Environ(), build.env...)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
