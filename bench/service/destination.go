//go:build linux

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// destination stands in for Pyroscope. It parses no profile until the load is
// over, so as to take little from the service.
type destination struct {
	address string
	server  *http.Server

	mu      sync.Mutex
	uploads []upload
}

type upload struct {
	from, until string
	profile     []byte
}

// start listens, at the same address as before if there was one.
func (d *destination) start() error {
	listener, err := net.Listen("tcp", d.address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: d}
	d.address, d.server = listener.Addr().String(), server
	go func() { _ = server.Serve(listener) }()
	return nil
}

func (d *destination) stop(ctx context.Context) {
	_ = d.server.Shutdown(ctx)
	d.server = nil
}

func (d *destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("profile")
	var profile []byte
	if err == nil {
		profile, err = io.ReadAll(part)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.uploads = append(d.uploads, upload{r.FormValue("from"), r.FormValue("until"), profile})
}
