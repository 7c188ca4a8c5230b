package allochttp

import (
	"context"
	"errors"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/internal/live"
	"github.com/allocprof/allocprof/sampler"
)

// serve returns a server whose windows are all closed when the test ends.
func serve(t *testing.T, h http.Handler, adjust ...func(*httptest.Server)) *httptest.Server {
	server := httptest.NewUnstartedServer(h)
	for _, f := range adjust {
		f(server)
	}
	if server.EnableHTTP2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		server.Close()
		awaitWindows(t, 0)
	})
	return server
}

func awaitWindows(t *testing.T, n int) {
	t.Helper()
	eventually(t, "the count of open windows is right", func() bool { return len(openWindows) == n })
}

type reply struct {
	status    int
	header    http.Header
	url, body string
}

func get(ctx context.Context, server *httptest.Server, path string) reply {
	response, err := server.Client().Do(must(http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)))
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, response.Request.URL.String(), string(body)}
}

func getLater(ctx context.Context, server *httptest.Server, path string) <-chan reply {
	later := make(chan reply, 1)
	go func() { later <- get(ctx, server, path) }()
	return later
}

func (r reply) expect(t *testing.T, status int, words string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, words) {
		t.Errorf("%.100s: got %d %.300q, want %d with %q", r.url, r.status, r.body, status, words)
	}
}

func openStream(t *testing.T, server *httptest.Server, path string) live.Source {
	t.Helper()
	response, err := server.Client().Get(server.URL + path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return must(live.ReadStream(response.Body))
}

func TestAWindowIsPprofAndEndsWithItsServer(t *testing.T) {
	server := serve(t, Handler())
	window := getLater(t.Context(), server, "/profile?seconds=3600&rate=1&gc=1")
	// The request makes its shutdown context once its session is open.
	h := server.Config.Handler.(*handler)
	eventually(t, "the window is open", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return len(h.shutdowns) == 1
	})
	kept := makeBlocks(30)
	makeBlocks(70)
	if err := server.Config.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	p := must(profile.ParseData([]byte((<-window).body)))
	runtime.KeepAlive(kept)

	var allocated, live int64
	for _, s := range p.Sample {
		if strings.HasSuffix(s.Location[0].Line[0].Function.Name, ".newBlock") {
			allocated, live = allocated+s.Value[0], live+s.Value[3]
		}
	}
	if allocated != 100 || live != 30*blockSize {
		t.Errorf("%d blocks and %d live bytes", allocated, live)
	}
	if !strings.Contains(strings.Join(p.Comments, " "), "cut short") {
		t.Errorf("the comments do not say that it ended early: %q", p.Comments)
	}
	// Parca takes a duration to mark live memory as a delta, and wants ids in order.
	if p.DurationNanos != 0 || p.TimeNanos == 0 {
		t.Errorf("time %d, duration %d", p.TimeNanos, p.DurationNanos)
	}
	for i, location := range p.Location {
		if location.ID != uint64(i+1) {
			t.Fatalf("location %d has the id %d", i+1, location.ID)
		}
	}
}

func TestFormats(t *testing.T) {
	server := serve(t, Handler())
	for name, want := range map[string][2]string{
		"":       {"application/octet-stream", "\x1f\x8b"},
		"text":   {"text/plain", "TOTAL\tAllocs"},
		"html":   {"text/html", "<html"},
		"json":   {"application/json", `"version"`},
		"folded": {"text/plain", ""},
	} {
		got := get(t.Context(), server, "/profile?seconds=0.01&rate=&top=&format="+name)
		got.expect(t, http.StatusOK, want[1])
		if kind := got.header.Get("Content-Type"); !strings.HasPrefix(kind, want[0]) {
			t.Errorf("format %q has the type %s", name, kind)
		}
	}
}

func TestTop(t *testing.T) {
	server := serve(t, Handler())
	eventually(t, "a window has several stacks", func() bool {
		window := getLater(t.Context(), server, "/profile?seconds=0.05&rate=1&gc=1&format=text&top=1")
		for len(window) == 0 {
			makeBlocks(1)
			time.Sleep(time.Millisecond)
		}
		text := (<-window).body
		if strings.Contains(text, "STACK #2") {
			t.Fatalf("top=1 gave:\n%s", text)
		}
		return strings.Contains(text, "The top 1 of ")
	})
}

func TestIndexLinksWorkUnderAnyPrefix(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/a/b/", Handler())
	mux.Handle("/profile/", Handler())
	mux.Handle("/stripped/", http.StripPrefix("/stripped/", Handler()))
	mux.Handle("/bare", http.StripPrefix("/bare", Handler()))
	mux.Handle("/bare/", http.StripPrefix("/bare", Handler()))
	server := serve(t, mux)
	for _, prefix := range []string{"/a/b", "/profile", "/stripped", "/bare"} {
		index := get(t.Context(), server, prefix)
		links := regexp.MustCompile(`href="(profile[^"]*)"`).FindAllStringSubmatch(index.body, -1)
		if index.url != server.URL+prefix+"/" || len(links) != len(servedFormats) {
			t.Fatalf("%s led to %s, with %d links", prefix, index.url, len(links))
		}
		for _, link := range links {
			get(t.Context(), server, prefix+"/"+strings.Replace(html.UnescapeString(link[1]), "=30", "=0.001", 1)).expect(t, http.StatusOK, "")
		}
	}
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/alloc/", nil)); pattern != "" {
		t.Errorf("%s is registered by itself", pattern)
	}
}

func TestBadRequests(t *testing.T) {
	server := serve(t, Handler())
	for path, words := range map[string]string{
		"/profile?seconds=0":                        `bad seconds "0"`,
		"/profile?seconds=-1":                       "above 0",
		"/profile?seconds=3601":                     "up to 3600",
		"/profile?seconds=NaN":                      "bad seconds",
		"/profile?seconds=30s":                      "bad seconds",
		"/profile?format=svg":                       "want pprof, text, html, json or folded",
		"/profile?rate=0":                           "from 1 to 1073741824",
		"/profile?rate=1e99":                        "bad rate",
		"/profile?top=-1":                           "bad top",
		"/profile?top=1000001":                      "bad top",
		"/profile?depth=129":                        "from 1 to 128",
		"/profile?delta=1&format=text":              "need format=pprof",
		"/profile?types=0&format=html":              "need format=pprof",
		"/profile?gc=maybe":                         "bad gc",
		"/profile?secs=5":                           `unknown parameter "secs"`,
		"/profile?seconds=%zz":                      "invalid URL escape",
		"/live?interval=1ms":                        "out of range",
		"/live?interval=1":                          "such as 1s",
		"/live?by=stack":                            "cannot watch by",
		"/live?gc=1":                                "unknown parameter",
		"/profile?top=" + strings.Repeat("0", 2000): "longer than 1024 bytes",
	} {
		get(t.Context(), server, path).expect(t, http.StatusBadRequest, words)
	}
	get(t.Context(), server, "/a/?seconds=1").expect(t, http.StatusNotFound, "add profile")
	get(t.Context(), server, "/goroutine").expect(t, http.StatusNotFound, "there are explain, profile, heap, ")
	for _, method := range []string{http.MethodPost, http.MethodHead} {
		recorder := httptest.NewRecorder()
		Handler().ServeHTTP(recorder, httptest.NewRequest(method, "/profile", nil))
		if recorder.Code != http.StatusMethodNotAllowed {
			t.Errorf("%s got %d", method, recorder.Code)
		}
	}
}

func TestTooManyWindowsAndClientsThatGoAway(t *testing.T) {
	server := serve(t, Handler())
	ctx, goAway := context.WithCancel(t.Context())
	defer goAway()
	for i := range maxWindows {
		getLater(ctx, server, []string{"/profile?seconds=3600", "/live?interval=1h"}[i%2])
	}
	awaitWindows(t, maxWindows)
	get(t.Context(), server, "/profile").expect(t, http.StatusTooManyRequests, "8 windows are open")
	get(t.Context(), server, "/live").expect(t, http.StatusTooManyRequests, "8 windows are open")
	get(t.Context(), server, "/").expect(t, http.StatusOK, "allocprof")
	goAway()
	awaitWindows(t, 0)
	// On the plain build, another rate is refused while any session is left open.
	get(t.Context(), server, "/profile?seconds=0.01&rate=77").expect(t, http.StatusOK, "")
}

func TestAClientThatSendsABodyAndGoesAway(t *testing.T) {
	server := serve(t, Handler())
	for _, page := range []string{"/profile?seconds=3600", "/live?interval=1h"} {
		for _, body := range []string{"Content-Length: 2\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"} {
			conn := must(net.Dial("tcp", server.Listener.Addr().String()))
			must(io.WriteString(conn, "GET "+page+" HTTP/1.1\r\nHost: x\r\n"+body))
			awaitWindows(t, 1)
			_ = conn.Close()
			awaitWindows(t, 0)
		}
	}
	recorder := httptest.NewRecorder()
	Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/profile", strings.NewReader(strings.Repeat("x", maxBodyBytes+1))))
	reply{status: recorder.Code, body: recorder.Body.String()}.expect(t, http.StatusBadRequest, "too large")
}

func TestASlashAfterAPagesName(t *testing.T) {
	server := serve(t, Handler())
	get(t.Context(), server, "/a/profile/?seconds=0.01&format=text").expect(t, http.StatusOK, "TOTAL")
	if by := openStream(t, server, "/a/live/?by=tag").Info().By; by != "tag" {
		t.Errorf("the stream is by %s", by)
	}
}

func TestAnEmptyProfileSpeaksOfParameters(t *testing.T) {
	server := serve(t, Handler())
	var got reply
	eventually(t, "a window is empty", func() bool {
		got = get(t.Context(), server, "/profile?seconds=0.001&format=text")
		return !strings.Contains(got.body, "STACK #")
	})
	got.expect(t, http.StatusOK, "add rate=1")
	if strings.Contains(got.body, "sampler.") || strings.Contains(got.body, "gc=1") == sampler.Hooked() {
		t.Errorf("the advice does not fit:\n%s", got.body)
	}
}

func TestASecondRate(t *testing.T) {
	server := serve(t, Handler())
	openStream(t, server, "/live")
	got := get(t.Context(), server, "/profile?seconds=0.01&rate=77&format=text")
	if sampler.Hooked() {
		got.expect(t, http.StatusOK, "Rate: 77")
	} else {
		got.expect(t, http.StatusConflict, "one rate for the whole process")
	}
}

func TestTheProgramsOwnSessionsCanFillTheHookedBuild(t *testing.T) {
	for range 64 {
		session := must(sampler.Start(serverOptions(false)...))
		defer func() { _, _ = session.Stop() }()
	}
	want := map[bool]int{false: http.StatusOK, true: http.StatusTooManyRequests}[sampler.Hooked()]
	get(t.Context(), serve(t, Handler()), "/profile?seconds=0.01").expect(t, want, "")
}

func forcedCollections() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/forced:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestDefaultsLeaveTheProcessAlone(t *testing.T) {
	rate, forced := runtime.MemProfileRate, forcedCollections()
	server := serve(t, Handler())
	exporter := must(Export(&inbox{}, ExportConfig{Interval: minInterval}))
	monitor := must(DumpOnGrowth(&inbox{}, GrowthConfig{Bytes: 1}))
	stream := openStream(t, server, "/live?interval=10ms")
	must(stream.Next(t.Context()))
	get(t.Context(), server, "/profile?seconds=0.03").expect(t, http.StatusOK, "")
	if runtime.MemProfileRate != rate || (stream.Info().Rate == rate) == sampler.Hooked() {
		t.Errorf("the rate %d became %d, and the stream has %d", rate, runtime.MemProfileRate, stream.Info().Rate)
	}
	if err := errors.Join(exporter.Stop(), monitor.Stop()); err != nil {
		t.Error(err)
	}
	if now := forcedCollections(); now != forced {
		t.Errorf("%d collections were forced", now-forced)
	}
}

func TestWindowsOutlastTheServersTimeouts(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		// The deadlines that Server.ReadTimeout and WriteTimeout set, but which
		// here cannot pass during a slow handshake.
		timed := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			control, soon := http.NewResponseController(w), time.Now().Add(time.Second)
			if err := errors.Join(control.SetReadDeadline(soon), control.SetWriteDeadline(soon)); err != nil {
				t.Error(err)
			}
			Handler().ServeHTTP(w, r)
		})
		server := serve(t, timed, func(s *httptest.Server) { s.EnableHTTP2 = http2 })
		get(t.Context(), server, "/profile?seconds=1.1&format=text").expect(t, http.StatusOK, "TOTAL")
	}
}

func TestLiveStream(t *testing.T) {
	server := serve(t, Handler())
	stream := openStream(t, server, "/live?interval=10ms&rate=1&by=tag")
	sampler.Scope("tenant", func() {
		for range 50 {
			newBlock()
		}
	})
	var seen live.Amount
	runtime.GC()
	for published, last := time.Now(), false; !last; {
		row := must(stream.Next(t.Context()))
		last = row.Time.After(published)
		seen.Objects += row.Groups["tenant"].Objects
		seen.Bytes += row.Groups["tenant"].Bytes
	}
	if want := (live.Amount{Objects: 50, Bytes: 50 * blockSize}); seen != want {
		t.Errorf("the rows add up to %+v", seen)
	}

	shutDown := make(chan error)
	go func() { shutDown <- server.Config.Shutdown(t.Context()) }()
	if err := errors.Join(live.Copy(t.Context(), func(live.Row) error { return nil }, stream, 0), <-shutDown); err != nil {
		t.Errorf("a shutdown did not end the stream cleanly: %v", err)
	}
}

func TestAMiddlewareThatCannotFlush(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Handler().ServeHTTP(struct{ http.ResponseWriter }{w}, r)
	}))
	get(t.Context(), server, "/live").expect(t, http.StatusInternalServerError, "neither Flush nor Unwrap")
	get(t.Context(), server, "/profile?seconds=0.01&format=text").expect(t, http.StatusOK, "TOTAL")
}

func TestAHandlerKeepsNoServerAlive(t *testing.T) {
	h := Handler().(*handler)
	for range 3 {
		ctx := context.WithValue(t.Context(), http.ServerContextKey, new(http.Server))
		h.shutdown(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		if len(h.shutdowns) != 1 {
			t.Fatalf("the handler knows %d servers, and one is left", len(h.shutdowns))
		}
		runtime.GC()
	}
}
