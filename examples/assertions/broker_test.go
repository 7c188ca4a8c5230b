package assertions

import (
	"flag"
	"strconv"
	"testing"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

var bug = flag.Bool("bug", false, "make the broker leak")

// visitor returns a function that plays one short-lived client.
func visitor() func() {
	broker, visits := NewBroker(), 0
	broker.KeepEmptyTopics = *bug
	return func() {
		visits++
		inbox := "inbox-of-visitor-" + strconv.Itoa(visits)
		subscription := broker.Subscribe(inbox, func(string) {})
		broker.Publish(inbox, "welcome")
		broker.Unsubscribe(subscription)
	}
}

func TestVisitorsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	alloctest.NoLeak(t, visitor())
}

func TestPublishDoesNotAllocate(t *testing.T) {
	t.Parallel()
	broker := NewBroker()
	broker.Subscribe("news", func(string) {})
	alloctest.MaxAllocs(t, 0, func() { broker.Publish("news", "hello") })
}

func TestVisitIsCheap(t *testing.T) {
	t.Parallel()
	alloctest.MaxBytes(t, 1024, visitor())
}

var shared = NewBroker()

func TestSharedBrokerIsLeftTidy(t *testing.T) {
	alloctest.MaxLive(t, 512)
	shared.KeepEmptyTopics = *bug
	delivered := 0
	for _, name := range []string{"red", "green", "blue"} {
		subscription := shared.Subscribe(name, func(string) { delivered++ })
		t.Cleanup(func() { shared.Unsubscribe(subscription) })
		shared.Publish(name, "hello")
	}
	if delivered != 3 {
		t.Errorf("%d messages were delivered, want 3", delivered)
	}
}

func BenchmarkVisit(b *testing.B) {
	alloctest.Benchmark(b, visitor())
}
