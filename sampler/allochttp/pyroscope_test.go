package allochttp

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/stackcollect"
)

// ingested is a request as a stand-in for Pyroscope saw it.
type ingested struct {
	request *http.Request
	parts   map[string][]byte // by "field/filename"
}

func (in ingested) profile() *profile.Profile {
	return must(profile.ParseData(in.parts["profile/profile.pprof"]))
}

func standIn(t *testing.T) (url string, requests <-chan ingested) {
	seen := make(chan ingested, 100_000)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		in, form := ingested{r, map[string][]byte{}}, must(r.MultipartReader())
		for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
			in.parts[part.FormName()+"/"+part.FileName()] = must(io.ReadAll(part))
		}
		seen <- in
	}))
	t.Cleanup(server.Close)
	return server.URL, seen
}

func TestWhichAnswersAreFinal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			t.Errorf("the headers are %v", r.Header)
		}
		w.Header().Set("Location", "/ingest?status=200")
		http.Error(w, "the\x1breason", must(strconv.Atoi(r.URL.Query().Get("status"))))
	}))
	defer server.Close()
	for status, final := range map[int]bool{400: true, 413: true, 422: true, 302: false, 401: false, 429: false, 503: false} {
		err := must(Pyroscope(PyroscopeConfig{URL: fmt.Sprint(server.URL, "/ingest?status=", status), Service: "s", Token: "token\n"})).Dump(endingAt(1))
		expectError(t, err, fmt.Sprint(status, " ", http.StatusText(status), ` the\x1breason`))
		if errors.Is(err, ErrRefused) != final {
			t.Errorf("status %d: %v", status, err)
		}
	}
}

func TestStopInterruptsAnUpload(t *testing.T) {
	arrived, interrupted := make(chan bool, 1), make(chan bool, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- true
		<-r.Context().Done()
		interrupted <- true
	}))
	defer server.Close()
	e := must(Export(must(Pyroscope(PyroscopeConfig{URL: server.URL, Service: "s"})), ExportConfig{Interval: minInterval, FlushTimeout: time.Millisecond, ErrorLog: quiet}))
	<-arrived
	expectError(t, e.Stop(), "too slow")
	<-interrupted
	if stats := e.Stats(); stats.Sent+stats.Queued != 0 || stats.Dropped < 2 {
		t.Errorf("%+v", stats)
	}
}

func TestProfilesAreFittedToTheServersLimits(t *testing.T) {
	url, requests := standIn(t)
	for _, size := range [][2]int{{20_000, 0}, {3000, 1000}} {
		p := &stackcollect.Profile{}
		for i := range int64(size[0]) {
			e := stackcollect.Entry{Stats: stackcollect.Stats{Allocs: 1, AllocBytes: i + 1}}
			e.Stack = []stackcollect.Frame{{Function: fmt.Sprintf("%0*d", size[1], i)}}
			p.Entries = append(p.Entries, e)
			p.Total.Add(e.Stats)
		}
		if err := must(Pyroscope(PyroscopeConfig{URL: url, Service: "s"})).Dump(p); err != nil {
			t.Fatal(err)
		}
		in := <-requests
		samples, unzipped := in.profile().Sample, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(in.parts["profile/profile.pprof"])))))
		var total int64
		for _, s := range samples {
			total += s.Value[1]
		}
		if len(samples) > 16_000 || len(unzipped) > 2<<20 || total != p.Total.AllocBytes || samples[0].Value[1] != int64(size[0]) {
			t.Errorf("%d samples in %d bytes, with %d of %d allocated bytes", len(samples), len(unzipped), total, p.Total.AllocBytes)
		}
		if p.Entries[0].AllocBytes != 1 || len(p.Entries) != size[0] {
			t.Error("the caller's profile was changed")
		}
	}
}

func TestLabelsOfSamples(t *testing.T) {
	url, requests := standIn(t)
	p := endingAt(1)
	e := &p.Entries[0]
	e.Type, e.Tag, e.Labels = "main.T", "x"+strings.Repeat("é", 2000), map[string]string{"user-id": "7"}
	for _, typeLabel := range []bool{false, true} {
		if err := must(Pyroscope(PyroscopeConfig{URL: url, Service: "s", TypeLabel: typeLabel})).Dump(p); err != nil {
			t.Fatal(err)
		}
		want := map[string][]string{"tag": {e.Tag[:2047]}, "user_id": {"7"}}
		if typeLabel {
			want["type"] = []string{"main.T"}
		}
		if got := (<-requests).profile().Sample[0].Label; !reflect.DeepEqual(got, want) {
			t.Errorf("got %.40q", got)
		}
	}
}

func TestPyroscopeMisuse(t *testing.T) {
	url, requests := standIn(t)
	for words, config := range map[string]PyroscopeConfig{
		"bad URL":         {URL: "user:secret@127.0.0.1", Service: "s"},
		"bad Service":     {URL: url, Service: "my app"},
		"bad label name":  {URL: url, Service: "s", Labels: map[string]string{"a-b": "1"}},
		"commas":          {URL: url, Service: "s", Labels: map[string]string{"a": "1,b=2"}},
		"not both":        {URL: url, Service: "s", Password: "secret", Token: "secret"},
		`"X-Scope-Orgid"`: {URL: url, Service: "s", Tenant: "secret\n"},
	} {
		_, err := Pyroscope(config)
		if expectError(t, err, words); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("a secret is in %v", err)
		}
	}
	d := must(Pyroscope(PyroscopeConfig{URL: url, Service: "s"}))
	for _, p := range []*stackcollect.Profile{nil, {IsDiff: true}} {
		if err := d.Dump(p); !errors.Is(err, ErrRefused) || len(requests) > 0 {
			t.Errorf("%+v: %v", p, err)
		}
	}
}
