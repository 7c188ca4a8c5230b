// Worker is the go-sqlite3 program that bench/cmalloc measures.
package main

import (
	"database/sql"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	_ "github.com/mattn/go-sqlite3"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var (
	rate   = flag.Int("rate", 0, "open a session at this rate")
	orders = flag.Int("orders", 1000, "how much work to do")
	leak   = flag.Bool("leak", false, "never close the rows, and print what is live in C")
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	flag.Parse()
	var session *sampler.Session
	if *rate > 0 {
		session = must(sampler.Start(sampler.Rate(*rate)))
	}
	start := time.Now()
	// A transaction keeps the one connection, whatever rows are left open.
	tx := must(must(sql.Open("sqlite3", ":memory:")).Begin())
	must(tx.Exec(`create table orders(id integer primary key, customer integer, note text); create index by_customer on orders(customer)`))
	insert := must(tx.Prepare(`insert into orders(customer, note) values(?, ?)`))
	for i := range *orders {
		must(insert.Exec(i%997, strings.Repeat("x", 20+i%200)))
		latest(tx, i%997)
	}
	fmt.Println("seconds:", time.Since(start).Seconds())
	if session == nil {
		return
	}
	c := must(session.Stop()).Filter(func(e *stackcollect.Entry) bool { return e.OffHeap && e.Type == "" })
	fmt.Println("allocations:", c.Total.Allocs)
	if *leak {
		fmt.Println("live:", c.Total.LiveBytes(), c.Total.LiveObjects())
		must(0, dump.Text(os.Stdout).Dump(c.Top(1, stackcollect.InuseSpace)))
	}
}

func latest(tx *sql.Tx, customer int) {
	rows := must(tx.Query(`select id, note from orders where customer = ? order by id desc limit 5`, customer))
	if *leak {
		return
	}
	defer rows.Close()
	for rows.Next() {
		var id int
		var note string
		must(0, rows.Scan(&id, &note))
	}
}
