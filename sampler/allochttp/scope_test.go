package allochttp

import (
	"io"
	"net/http"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// shared is the transport that docs/servers.md recommends.
type shared struct{ http.RoundTripper }

func (s shared) RoundTrip(r *http.Request) (response *http.Response, err error) {
	sampler.Scope("http client", func() { response, err = s.RoundTripper.RoundTrip(r) }) //nolint:bodyclose // the caller does
	return response, err
}

func TestATenantThatDialsASharedConnection(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
		if client := server.Client(); wrapped {
			client.Transport = shared{client.Transport}
		}
		request := func() { get(t.Context(), server, "/").expect(t, http.StatusOK, "hello") }
		sampler.Scope("first", request)
		session := must(sampler.Start(sampler.Rate(1), sampler.OnlyScoped()))
		for range 20 {
			sampler.Scope("second", request)
		}
		charged := must(session.Stop()).Filter(func(e *stackcollect.Entry) bool {
			return e.Tag == "first"
		}).Total.Allocs
		if want := sampler.Hooked() && !wrapped; (charged > 0) != want {
			t.Errorf("wrapped %v: the idle tenant is charged %d allocations", wrapped, charged)
		}
	}
}
