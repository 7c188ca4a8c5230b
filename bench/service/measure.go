//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// pair is a turn of each process, one straight after the other.
type pair struct{ profiled, unprofiled load }

type result struct {
	engine  string
	rate    int64
	pairs   []pair
	windows int
	outage  time.Duration
	export  exportCounts

	received, gaps             int
	exportedBytes, windowBytes int64 // allocated under the service's handler
}

func measure(ctx context.Context, profiledBinary, unprofiledBinary string) (*result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sink := &destination{address: "127.0.0.1:0"}
	if err := sink.start(); err != nil {
		return nil, err
	}
	unprofiled, err := start(ctx, unprofiledBinary)
	if err != nil {
		return nil, err
	}
	defer unprofiled.kill()
	profiled, err := start(ctx, profiledBinary, "-pyroscope=http://"+sink.address, "-interval=1s")
	if err != nil {
		return nil, err
	}
	defer profiled.kill()

	// The long window forces its collections before the load and after it, which
	// also lets the export of a plain build see the last of it.
	const settling = 2 * time.Second
	var long []byte
	longDone := make(chan error, 1)
	go func() {
		var err error
		long, err = get(ctx, fmt.Sprintf("%sprofile?gc=1&seconds=%g", profiled.profiler, (*duration+4**turn+2*settling).Seconds()))
		longDone <- err
	}()
	time.Sleep(settling)

	r := &result{}
	windowsCtx, stopWindows := context.WithCancel(ctx)
	defer stopWindows()
	windowsDone := make(chan error, 1)
	go func() { windowsDone <- r.requestWindows(windowsCtx, profiled.profiler) }()
	if err := r.alternate(ctx, profiled, unprofiled, sink); err != nil {
		return nil, err
	}
	stopWindows()
	profiled.resume()
	for _, done := range []chan error{windowsDone, longDone} {
		if err := <-done; err != nil {
			return nil, err
		}
	}
	if r.export, err = profiled.shutDown(); err != nil {
		return nil, err
	}
	sink.stop(ctx)
	return r, r.addUp(long, sink.uploads)
}

// alternate swaps the order in each pair, so that a drift of the machine favours
// neither. The first pair only warms up.
func (r *result) alternate(ctx context.Context, profiled, unprofiled *process, sink *destination) error {
	profiled.suspend()
	unprofiled.suspend()
	began := time.Now()
	var stoppedAt time.Time
	for n := 0; time.Since(began) < *duration; n++ {
		switch {
		case stoppedAt.IsZero() && time.Since(began) > *duration/3:
			// A suspended process would not finish an upload that it had begun.
			profiled.resume()
			sink.stop(ctx)
			profiled.suspend()
			stoppedAt = time.Now()
		case sink.server == nil && time.Since(stoppedAt) > min(*duration/6, 30*time.Second):
			r.outage = time.Since(stoppedAt)
			if err := sink.start(); err != nil {
				return err
			}
		}
		var loads [2]load
		for _, i := range []int{n % 2, 1 - n%2} {
			var err error
			if loads[i], err = []*process{profiled, unprofiled}[i].takeTurn(ctx); err != nil {
				return err
			}
		}
		if n > 0 {
			r.pairs = append(r.pairs, pair{loads[0], loads[1]})
		}
	}
	return nil
}

// requestWindows keeps one window open at all times, as a scraper would.
func (r *result) requestWindows(ctx context.Context, profiler string) error {
	for {
		_, err := get(ctx, profiler+"profile?seconds=5")
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		r.windows++
	}
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}

func (r *result) addUp(long []byte, uploads []upload) error {
	window, err := profile.ParseData(long)
	if err != nil {
		return err
	}
	r.rate, r.windowBytes, r.received = window.Period, handlerBytes(window), len(uploads)
	if _, err := fmt.Sscanf(strings.ReplaceAll(strings.Join(window.Comments, " "), ",", ""), "Engine: %s", &r.engine); err != nil {
		return fmt.Errorf("the long window names no engine: %w", err)
	}
	for i, u := range uploads {
		p, err := profile.ParseData(u.profile)
		if err != nil {
			return err
		}
		r.exportedBytes += handlerBytes(p)
		if i > 0 && u.from != uploads[i-1].until {
			r.gaps++
		}
	}
	return nil
}

// handlerBytes counts only what the load caused, as the export began before the
// long window and ended after it.
func handlerBytes(p *profile.Profile) (bytes int64) {
	const allocSpace = 1
samples:
	for _, s := range p.Sample {
		for _, location := range s.Location {
			for _, line := range location.Line {
				if line.Function.Name == "main.(*quoter).ServeHTTP" {
					bytes += s.Value[allocSpace]
					continue samples
				}
			}
		}
	}
	return bytes
}
