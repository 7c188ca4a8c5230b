package main

// A hunt is a memory problem that was reported and fixed in public. Its load is
// in testdata, under its name.
type hunt struct {
	name, kind    string
	module        string
	before, after string // the releases on each side of the fix
	report, fix   string // under https://github.com/
	tags          string

	// answers has what the fix changed: the variable, and the lines of the release
	// before it that were changed or that make or fill that variable. They come
	// from the fix alone, and never from what a tool printed.
	answers []string
}

var hunts = []hunt{{
	name: "ristretto", kind: "a map never pruned",
	module: "github.com/dgraph-io/ristretto", before: "v0.2.0", after: "v1.0.0",
	report: "dgraph-io/ristretto/pull/358", fix: "dgraph-io/ristretto/commit/ff87317",
	// An update no longer puts a key without a TTL in the expiration map.
	answers: []string{"expiryMap.buckets", "em.buckets", "ttl.go:96"},
}, {
	name: "sessions", kind: "a global map of requests",
	module: "github.com/gorilla/sessions", before: "v1.1.3", after: "v1.2.0",
	report: "gorilla/sessions/issues/122", fix: "gorilla/sessions/pull/175",
	// The registry is no longer put in gorilla/context's map.
	answers: []string{"context.data", "sessions.go:119"},
}, {
	name: "deadlock", kind: "keys that point into objects",
	module: "github.com/sasha-s/go-deadlock", before: "v0.3.6", after: "v0.3.7",
	report: "sasha-s/go-deadlock/issues/46", fix: "sasha-s/go-deadlock/pull/49",
	// The keys of the map of lock orders became weak pointers.
	answers: []string{"lo.order", "deadlock.go:345"},
}, {
	name: "gcache", kind: "a list",
	module: "github.com/bluele/gcache", before: "v0.0.1", after: "v0.0.2",
	report: "bluele/gcache/issues/71", fix: "bluele/gcache/pull/75",
	// Empty entries of the list of frequencies are reused or removed.
	answers: []string{"freqList", "lfu.go:188", "lfu.go:190"},
}, {
	name: "ants", kind: "goroutines",
	module: "github.com/panjf2000/ants/v2", before: "v2.7.0", after: "v2.7.1",
	report: "panjf2000/ants/issues/263", fix: "panjf2000/ants/pull/264",
	// The loop of ticktock, and the go statement that starts it.
	answers: []string{"ticktock", "pool.go:118", "pool.go:177"},
}, {
	name: "failsafe", kind: "contexts",
	module: "github.com/failsafe-go/failsafe-go", before: "v0.9.5", after: "v0.9.6",
	report: "failsafe-go/failsafe-go/issues/134", fix: "failsafe-go/failsafe-go/commit/00d99c7",
	// The context that these lines make is now canceled when the call succeeds.
	answers: []string{"timeoutexecutor.go:28", "execution.go:247"},
}, {
	name: "websocket", kind: "timers",
	module: "nhooyr.io/websocket", before: "v1.8.7", after: "v1.8.8",
	report: "coder/websocket/issues/243", fix: "coder/websocket/pull/255",
	// Close now stops the two timers.
	answers: []string{"writeTimer", "readTimer", "netconn.go:48", "netconn.go:54", "netconn.go:154", "netconn.go:163"},
}, {
	name: "sqllexer", kind: "pinned buffers",
	module: "github.com/DataDog/go-sqllexer", before: "v0.1.11", after: "v0.1.12",
	report: "DataDog/datadog-agent/pull/45109", fix: "DataDog/go-sqllexer/pull/82",
	// The names of tables and the builder's string are now cloned.
	answers: []string{"Tables", "normalizer.go:116", "obfuscate_and_normalize.go:10", "obfuscate_and_normalize.go:35"},
}, {
	name: "ttlcache", kind: "stale slots",
	module: "github.com/ReneKroon/ttlcache/v2", before: "v2.9.0", after: "v2.10.0",
	report: "jellydator/ttlcache/pull/62", fix: "jellydator/ttlcache/commit/e2f836b",
	// Pop now clears the slot that it cuts off.
	answers: []string{"priorityQueue.items", "priority_queue.go:73", "priority_queue.go:81"},
}, {
	name: "zerolog", kind: "a pool",
	module: "github.com/rs/zerolog", before: "v1.8.0", after: "v1.9.0",
	report: "golang/go/issues/23199", fix: "rs/zerolog/commit/e0f8de6",
	// An event with a large buffer no longer goes back to the pool.
	answers: []string{"eventPool", "event.go:45", "event.go:63"},
}, {
	name: "sqlite3", kind: "C memory",
	module: "github.com/mattn/go-sqlite3", before: "v1.11.0", after: "v1.12.0",
	report: "mattn/go-sqlite3/issues/733", fix: "mattn/go-sqlite3/pull/738",
	// go-sqlite3's own copy of SQLite takes minutes to compile.
	tags: "libsqlite3,sqlite_trace",
	// The string that this line gets from SQLite is now freed.
	answers: []string{"sqlite3_trace.go:91"},
}}
