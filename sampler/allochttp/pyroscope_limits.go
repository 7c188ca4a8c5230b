package allochttp

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
)

// A Pyroscope server with default settings refuses a whole profile for passing
// one of these.
const (
	maxSamples    = 16_000
	maxLabelBytes = 2048
	// The limit on size is 4 MiB, but the rate limiter admits no more than this at once.
	maxProfileBytes = 2 << 20
)

var notInLabelName = regexp.MustCompile(`^\d|\W`)

// withAcceptedLabels returns p with labels that can become those of a series.
func withAcceptedLabels(p *index.Index, typeLabel bool) *index.Index {
	return p.WithAttributes(func(a index.Attributes) index.Attributes {
		if !typeLabel {
			a.Type = ""
		}
		labels := make(map[string]string, len(a.Labels))
		for name, value := range a.Labels {
			if name != "" {
				labels[notInLabelName.ReplaceAllString(name, "_")] = labelValue(value)
			}
		}
		a.Type, a.Tag, a.Labels = labelValue(a.Type), labelValue(a.Tag), labels
		return a
	})
}

func labelValue(text string) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > maxLabelBytes {
		return strings.ToValidUTF8(text[:maxLabelBytes], "")
	}
	return text
}

// encodeWithinLimits returns p as pprof, leaving out as many of the smallest
// entries as it must.
func encodeWithinLimits(p *index.Index) ([]byte, error) {
	// The server drops the numeric label that tells sizes apart, but counts their samples.
	p = p.WithoutSizes()
	// One sample is needed to stand for the omitted.
	for keep := min(p.Len(), maxSamples-1); ; keep = keep * 3 / 4 {
		top := p
		if keep < p.Len() {
			top = p.TopFunc(keep, func(e *index.Entry) int64 {
				return max(p.Value(e, index.AllocSpace), p.Value(e, index.InuseSpace))
			})
		}
		var zipped bytes.Buffer
		if err := boundary.Dump(dump.Pprof(&zipped), top); err != nil {
			return nil, err
		}
		// A gzip stream ends with the size of its content.
		if size := binary.LittleEndian.Uint32(zipped.Bytes()[zipped.Len()-4:]); size < maxProfileBytes || keep <= 1 {
			return zipped.Bytes(), nil
		}
	}
}
