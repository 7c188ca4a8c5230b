// Package assertions is a small message broker, here for its tests: they show
// each check of package alloctest.
//
//	go test ./examples/assertions -bench .
//	go test ./examples/assertions -bug               # see a leak being caught
//	go test ./examples/assertions -run Welcome -bug  # by VerifyTestMain
package assertions

// Broker delivers messages to the subscribers of a topic.
type Broker struct {
	topics map[string]*topic
	// KeepEmptyTopics brings back a bug: a topic outlives its last subscriber.
	KeepEmptyTopics bool
}

type topic struct {
	subscribers map[*Subscription]bool
	recent      [16]string
	published   int
}

// Subscription is one subscriber's interest in a topic.
type Subscription struct {
	topic   string
	deliver func(message string)
}

// NewBroker returns a broker with no topics.
func NewBroker() *Broker { return &Broker{topics: map[string]*topic{}} }

// Subscribe has deliver called with each message on the topic.
func (b *Broker) Subscribe(name string, deliver func(message string)) *Subscription {
	if b.topics[name] == nil {
		b.topics[name] = &topic{subscribers: map[*Subscription]bool{}}
	}
	s := &Subscription{topic: name, deliver: deliver}
	b.topics[name].subscribers[s] = true
	return s
}

// Unsubscribe ends a subscription.
func (b *Broker) Unsubscribe(s *Subscription) {
	t := b.topics[s.topic]
	delete(t.subscribers, s)
	if len(t.subscribers) == 0 && !b.KeepEmptyTopics {
		delete(b.topics, s.topic)
	}
}

// Publish delivers a message. It allocates nothing.
func (b *Broker) Publish(name, message string) {
	t := b.topics[name]
	if t == nil {
		return
	}
	t.recent[t.published%len(t.recent)] = message
	t.published++
	for s := range t.subscribers {
		s.deliver(message)
	}
}
