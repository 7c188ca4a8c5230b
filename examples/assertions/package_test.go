package assertions

import (
	"crypto/rand"
	"testing"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

func TestMain(m *testing.M) { alloctest.VerifyTestMain(m) }

// TestWelcome is an ordinary test, which knows nothing of leaks.
func TestWelcome(t *testing.T) {
	shared.KeepEmptyTopics = *bug
	inbox, got := "inbox-"+rand.Text(), ""
	defer shared.Unsubscribe(shared.Subscribe(inbox, func(message string) { got = message }))
	if shared.Publish(inbox, "welcome"); got != "welcome" {
		t.Errorf("got %q", got)
	}
}
