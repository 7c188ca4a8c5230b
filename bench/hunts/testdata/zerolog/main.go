// Bursts of requests log at once to a slow sink. One message in each burst is long.
package main

import (
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"hunt/load"
)

const burst = 400

// sink takes a whole burst before it lets any writer go on.
type sink struct{ waiting sync.WaitGroup }

func (s *sink) Write(p []byte) (int, error) {
	s.waiting.Done()
	s.waiting.Wait()
	return len(p), nil
}

func main() {
	var out sink
	logger := zerolog.New(&out)
	long := strings.Repeat("long ", 50_000)
	random := rand.New(rand.NewPCG(1, 2))
	load.Run(100*time.Millisecond, func(int) {
		bodies := make([]string, burst)
		bodies[random.IntN(burst)] = long
		out.waiting.Add(burst)
		var requests sync.WaitGroup
		for _, body := range bodies {
			requests.Go(func() { logger.Info().Str("body", body).Msg("request") })
		}
		requests.Wait()
	})
}
