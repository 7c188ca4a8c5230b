// Command service is a small JSON service with allocprof's handler on a private
// port, and optional export. Both ports are on loopback.
//
//	go run ./examples/service -dir /tmp/profiles
//	curl 127.0.0.1:8080/quote
//	allocprof watch http://127.0.0.1:6060/debug/alloc/
//
// With -leak it has two bugs and makes its own traffic, for "allocprof explain".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler/allochttp"
)

var (
	port      = flag.Int("port", 8080, "of the service; 0 picks a free one")
	debugPort = flag.Int("debug-port", 6060, "of the profiler; 0 picks a free one")
	pyroscope = flag.String("pyroscope", "", "export to the Pyroscope server at this `URL`")
	dir       = flag.String("dir", "", "export to this `directory`")
	leak      = flag.Bool("leak", false, "serve orders too, which leaks, and call that page without end")
	interval  = flag.Duration("interval", 15*time.Second, "between exported profiles")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	to, err := destination()
	if err != nil {
		return err
	}
	if to != nil {
		exporter, startErr := allochttp.Export(to, allochttp.ExportConfig{Interval: *interval})
		if startErr != nil {
			return startErr
		}
		defer func() {
			err = errors.Join(err, exporter.Stop())
			stats := exporter.Stats()
			fmt.Printf("export: %d sent, %d dropped, %d failed attempts\n", stats.Sent, stats.Dropped, stats.Failures)
		}()
	}

	public, private := http.NewServeMux(), http.NewServeMux()
	public.Handle("GET /quote", newQuoter())
	if *leak {
		public.Handle("POST /order", newShop())
	}
	private.Handle("/debug/alloc/", allochttp.Handler())

	service, err := serve(*port, public)
	if err != nil {
		return err
	}
	profiler, err := serve(*debugPort, private)
	if err != nil {
		return err
	}
	fmt.Printf("service: http://%s/quote\nprofiler: http://%s/debug/alloc/\n", service.Addr, profiler.Addr)
	if *leak {
		go placeOrders(ctx, "http://"+service.Addr+"/order")
	}

	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(service.Shutdown(grace), profiler.Shutdown(grace))
}

// destination returns nil if no export is asked for.
func destination() (dump.Dumper, error) {
	switch {
	case *pyroscope != "" && *dir != "":
		return nil, errors.New("give -pyroscope or -dir, but not both")
	case *pyroscope != "":
		return allochttp.Pyroscope(allochttp.PyroscopeConfig{URL: *pyroscope, Service: "quotes"})
	case *dir != "":
		return allochttp.Directory(allochttp.DirectoryConfig{Path: *dir})
	}
	return nil, nil
}

func serve(port int, handler http.Handler) (*http.Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, err
	}
	server := &http.Server{Addr: listener.Addr().String(), Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	return server, nil
}
