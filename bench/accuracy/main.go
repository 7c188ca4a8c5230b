// Accuracy compares estimates with known truth over many windows, at three
// rates, on the engine that it is built with:
//
//	go run ./bench/accuracy
//	allochook run ./bench/accuracy
//
// An honest estimate has no bias beyond chance, and lies within one reported
// error of the truth 68 % of the time and within two 95 %. It fails if a bias
// is over 6 of its own standard errors.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"text/tabwriter"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// score gathers the estimates of one figure.
type score struct {
	rounds, sum, squares float64 // of relative errors
	reported             float64
	within               [2]float64 // one and two reported errors
}

func (s *score) add(estimate int64, reportedError float64, truth int) {
	miss := float64(estimate - int64(truth))
	relative := miss / float64(truth)
	s.rounds++
	s.sum += relative
	s.squares += relative * relative
	s.reported += reportedError / float64(truth)
	for i := range s.within {
		// An estimate is a whole number of bytes, even where it is as good as exact.
		if math.Abs(miss) <= float64(i+1)*reportedError+1 {
			s.within[i]++
		}
	}
}

func (s *score) bias() float64 { return s.sum / s.rounds }

func (s *score) spread() float64 {
	return math.Sqrt(max(s.squares-s.sum*s.bias(), 0) / (s.rounds - 1))
}

// biasError rests on the reported error where all rounds happened to agree.
func (s *score) biasError() float64 {
	return max(s.spread(), s.reported/s.rounds) / math.Sqrt(s.rounds)
}

func (s *score) String() string {
	return fmt.Sprintf("%+.2f ± %.2f %%\t%.2f %%\t%.2f %%\t%.0f %%\t%.0f %%", 100*s.bias(), 100*s.biasError(),
		100*s.spread(), 100*s.reported/s.rounds, 100*s.within[0]/s.rounds, 100*s.within[1]/s.rounds)
}

// measure returns, for each site, the scores of allocated and of live bytes.
func measure(sites []*site, bytes, rate, rounds int) ([][2]score, error) {
	scores := make([][2]score, len(sites))
	for range rounds {
		for _, s := range sites {
			s.reset()
		}
		session, err := sampler.Start(sampler.Rate(rate))
		if err != nil {
			return nil, err
		}
		allocateAll(sites)
		p, err := session.Stop()
		if err != nil {
			return nil, err
		}
		byTag := map[string]stackcollect.Sum{}
		for _, g := range p.Group(stackcollect.ByTag) {
			byTag[g.Name] = g.Flat
		}
		for i, s := range sites {
			sum := byTag[s.tag]
			scores[i][0].add(sum.AllocBytes, sum.Sampling.AllocError(), bytes)
			scores[i][1].add(sum.LiveBytes(), sum.Sampling.LiveError(), bytes/keepEvery)
		}
	}
	return scores, nil
}

func main() {
	rounds := flag.Int("rounds", 300, "windows at each rate")
	flag.Parse()
	if *rounds < 20 {
		log.Fatal("-rounds must be at least 20")
	}
	const bytes = 32 << 20
	sites, biased := newSites(bytes), false
	fmt.Printf("%s, hooked: %v; %d rounds; each site allocates %d MiB and keeps a quarter\n\n", runtime.Version(), sampler.Hooked(), *rounds, bytes>>20)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "rate\tsite\tbytes\tbias\ttrue error\treported\twithin 1\twithin 2")
	for _, rate := range []int{4 << 10, 64 << 10, 512 << 10} {
		scores, err := measure(sites, bytes, rate, *rounds)
		if err != nil {
			log.Fatal(err)
		}
		for i, s := range sites {
			for j, figure := range []string{"allocated", "live"} {
				got := &scores[i][j]
				fmt.Fprintf(table, "%d\t%s\t%s\t%v\n", rate, s.tag, figure, got)
				biased = biased || math.Abs(got.bias()) > 6*got.biasError()
			}
		}
	}
	table.Flush()
	if biased {
		log.Fatal("an estimate is biased")
	}
}
