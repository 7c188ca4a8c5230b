package allochttp_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"

	"github.com/allocprof/allocprof/sampler/allochttp"
)

func ExampleHandler() {
	private := http.NewServeMux()
	private.Handle("/debug/alloc/", allochttp.Handler())
	server := httptest.NewServer(private) // in a service, a port on 127.0.0.1
	defer server.Close()

	response, err := http.Get(server.URL + "/debug/alloc/profile?seconds=0.1&format=json")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status, response.Header.Get("Content-Type"))
	// Output: 200 OK application/json
}

func ExampleExport() {
	dir, err := os.MkdirTemp("", "profiles")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	to, err := allochttp.Directory(allochttp.DirectoryConfig{Path: dir, MaxFiles: 100})
	if err != nil {
		log.Fatal(err)
	}
	exporter, err := allochttp.Export(to, allochttp.ExportConfig{})
	if err != nil {
		log.Fatal(err)
	}
	// The service runs here. Stop sends the last interval.
	fmt.Println(exporter.Stop(), exporter.Stats().Dropped)
	// Output: <nil> 0
}

func ExamplePyroscope() {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Method, r.URL.Path, r.URL.Query().Get("name"))
	}))
	defer server.Close()

	to, err := allochttp.Pyroscope(allochttp.PyroscopeConfig{
		URL:     server.URL,
		Service: "shop",
		Labels:  map[string]string{"region": "eu"},
	})
	if err != nil {
		log.Fatal(err)
	}
	exporter, err := allochttp.Export(to, allochttp.ExportConfig{})
	if err != nil {
		log.Fatal(err)
	}
	if err := exporter.Stop(); err != nil {
		log.Fatal(err)
	}
	// Output: POST /ingest shop{region=eu}
}

func ExampleDumpOnGrowth() {
	dir, err := os.MkdirTemp("", "profiles")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	to, err := allochttp.Directory(allochttp.DirectoryConfig{Path: dir, Name: "growth"})
	if err != nil {
		log.Fatal(err)
	}
	monitor, err := allochttp.DumpOnGrowth(to, allochttp.GrowthConfig{Bytes: 32 << 20, ShareOfLimit: 0.8})
	if err != nil {
		log.Fatal(err)
	}
	leak := make([]byte, 64<<20)
	runtime.GC()
	fmt.Println(monitor.Stop(), monitor.Stats().Sent > 0)
	runtime.KeepAlive(leak)
	// Output: <nil> true
}
