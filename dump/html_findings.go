package dump

import (
	_ "embed" // the parts of the page

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/index"
)

var (
	//go:embed report/findings.js
	reportFindings string
	//go:embed report/findings.css
	reportFindingsStyle string
)

// WriteExplained implements [explain.Writer].
func (f *format) WriteExplained(x *index.Index, findings *explain.Findings) error {
	explained := *f
	explained.config.findings = findings
	return explained.WriteIndex(x)
}

// findingsOf returns nil for a profile that they would say nothing of.
func (c *config) findingsOf(x *index.Index) *explain.Findings {
	if c.findings != nil || x.IsDiff || c.value != index.InuseSpace && c.value != index.RecentSpace {
		return c.findings
	}
	const suspects = 3 // the graphs should start on the first screen
	if f := explain.Find(explain.Of(x), suspects); len(f.Suspects) > 0 || x.Timeline != nil {
		return f
	}
	return nil
}
