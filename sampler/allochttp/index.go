package allochttp

import (
	_ "embed" // for the page
	"io"
	"net/http"
	"strings"

	"github.com/allocprof/allocprof/sampler"
)

//go:embed index.html
var indexPage string

func serveIndex(w http.ResponseWriter, r *http.Request) {
	// After http.StripPrefix the browser's path may lack the slash that the
	// page's relative links need.
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path == "" && lastElement(asked) != "" {
		redirect(w, "./"+lastElement(asked)+"/")
		return
	}
	build := "This is a plain build: figures lag to the last collection, and all open windows share one rate."
	if sampler.Hooked() {
		build = "This is a hooked build: each window may have its own rate."
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, strings.Replace(indexPage, "{{build}}", build, 1))
}

// redirect leaves a relative location to the client. http.Redirect would resolve
// it against a path that http.StripPrefix may have changed.
func redirect(w http.ResponseWriter, location string) {
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusTemporaryRedirect)
}
