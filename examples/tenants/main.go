// Tenants serves three tenants over HTTP, and prints live bytes by tenant and by
// type. Built with allochook, it also names the stack behind a spike that was
// over before the profile was taken.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

func sendTraffic(server *httptest.Server) error {
	for _, batch := range []struct {
		path     string
		requests int
	}{{"/acme/orders", 40}, {"/globex/orders", 10}, {"/globex/export", 1}, {"/initech/orders", 5}} {
		for range batch.requests {
			response, err := server.Client().Post(server.URL+batch.path, "", nil)
			if err != nil {
				return err
			}
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s: %s", batch.path, response.Status)
			}
		}
	}
	return nil
}

func profileService() (*stackcollect.Profile, error) {
	s := &shop{latest: map[string]*Order{}}
	defer runtime.KeepAlive(s)
	server := httptest.NewServer(s.handler())
	defer server.Close()

	session, err := sampler.Start(sampler.Rate(1), sampler.OnlyScoped())
	if err != nil {
		return nil, err
	}
	trafficErr := sendTraffic(server)
	p, err := session.Stop()
	return p, errors.Join(trafficErr, err)
}

func run(report io.Writer) error {
	p, err := profileService()
	if err != nil {
		return err
	}
	for _, table := range []dump.Dumper{
		dump.Table(report, dump.GroupBy(stackcollect.ByTag)),
		dump.Table(report, dump.GroupBy(stackcollect.ByType), dump.Limit(2)),
	} {
		if err := table.Dump(p); err != nil {
			return err
		}
		fmt.Fprintln(report)
	}
	if !p.HasPeak {
		fmt.Fprintln(report, "Run this with allochook to see what made the peak.")
		return nil
	}
	spike := p.Top(1, stackcollect.PeakSpace).Entries[0]
	fmt.Fprintf(report, "At the peak, %s held %d MiB of %s, of which %d bytes are left:\n", spike.Tag, spike.Peak.Bytes>>20, spike.Type, spike.LiveBytes())
	for _, f := range spike.Stack[:2] {
		fmt.Fprintf(report, "\t%s\t%s:%d\n", f.Function, f.File, f.Line)
	}
	return nil
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
