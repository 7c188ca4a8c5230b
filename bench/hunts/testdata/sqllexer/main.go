// A log of the latest statements, normalized. It is full from the start, and then a
// client begins to send statements with long literals.
package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/DataDog/go-sqllexer"

	"hunt/load"
)

type statement struct {
	text     string
	metadata *sqllexer.StatementMetadata
}

var (
	latest     = make([]statement, 4000)
	obfuscator = sqllexer.NewObfuscator()
	normalizer = sqllexer.NewNormalizer(sqllexer.WithCollectTables(true))
)

func record(n int, body string) {
	query := fmt.Sprintf("UPDATE pages SET body = '%s' WHERE id = %d", body, n)
	text, metadata, err := sqllexer.ObfuscateAndNormalize(query, obfuscator, normalizer)
	load.Check(err)
	latest[n%len(latest)] = statement{text, metadata}
}

func main() {
	for n := range latest {
		record(n, "short")
	}
	long := strings.Repeat("long ", 3000)
	load.Run(20*time.Millisecond, func(n int) { record(n, long) })
}
