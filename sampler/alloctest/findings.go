package alloctest

import (
	"fmt"

	"github.com/allocprof/allocprof/stackcollect"
)

// Findings is the result of [FindLeaks].
type Findings struct {
	// Leaks is the verdict: whether [NoLeak] would have failed.
	Leaks bool
	// These are what leaks. The bytes include the goroutines' stacks.
	BytesPerRun, GoroutinesPerRun float64
	// Profile has what piled up during the check, and nothing else. It is nil
	// unless Leaks is set.
	Profile *stackcollect.Profile
	// Doubts has a sentence for each thing that the check could not tell.
	Doubts []string

	report string
}

// String returns the message of a failed [NoLeak], with lines and holders, or "no leak".
func (f *Findings) String() string {
	if !f.Leaks {
		return "no leak"
	}
	return f.report
}

// FindLeaks is [NoLeak] for soak tests and other frameworks: it returns what it
// finds, and saves no profile. An error means that the check did not run.
func FindLeaks(f func(), opts ...Option) (*Findings, error) {
	c, err := configure(f, opts)
	var found *finding
	findings := new(Findings)
	if err == nil {
		found, findings.Doubts, err = findLeak(f, c)
	}
	if err != nil {
		return nil, fmt.Errorf("alloctest.FindLeaks did not run: %w", err)
	}
	for i, doubt := range findings.Doubts {
		findings.Doubts[i] = "The check " + doubt
	}
	if found != nil {
		findings.Leaks, findings.Profile, findings.report = true, found.profile, found.String()
		findings.BytesPerRun, findings.GoroutinesPerRun = found.bytesPerRun(), float64(found.total().goroutines)/float64(found.runs)
	}
	return findings, nil
}
