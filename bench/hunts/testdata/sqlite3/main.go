// A database whose statements are traced, with their parameters filled in.
package main

import (
	"database/sql"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"
	_ "github.com/allocprof/allocprof/sampler/cmalloc"

	"hunt/load"
)

func main() {
	sql.Register("traced", &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		return c.SetTrace(&sqlite3.TraceConfig{
			Callback:        func(sqlite3.TraceInfo) int { return 0 },
			EventMask:       sqlite3.TraceStmt,
			WantExpandedSQL: true,
		})
	}})
	db, err := sql.Open("traced", ":memory:")
	load.Check(err)
	text := strings.Repeat("text ", 1000)
	load.Run(5*time.Millisecond, func(int) {
		var length int
		load.Check(db.QueryRow("SELECT length(?)", text).Scan(&length))
	})
}
