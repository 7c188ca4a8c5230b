package allochttp_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/allocprof/allocprof/internal/live"
	"github.com/allocprof/allocprof/sampler/allochttp"
)

func TestAStreamOfLiveMemory(t *testing.T) {
	server := httptest.NewServer(allochttp.Handler())
	defer server.Close()
	response, err := http.Get(server.URL + "/live?live=1&interval=10ms")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	source, err := live.ReadStream(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	if row, err := source.Next(t.Context()); err != nil || !source.Info().Live || runtime.GOOS == "linux" && row.RSS == 0 {
		t.Errorf("got %+v, then %+v; error %v", source.Info(), row, err)
	}
}
