// Revenue is the app of docs/change-capture.md. It follows two tables of PostgreSQL through
// Debezium, and keeps the revenue of each region in a third, in the database at DATABASE_URL.
package main

import (
	"database/sql"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink"
)

func main() {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	sink, err := sqlsink.Postgres[string, revenue](db, "revenue", "region")
	if err != nil {
		log.Fatal(err)
	}
	cli.Main(cli.App{Name: "revenue", Topology: func(t *processor.Topology) {
		revenueByRegion(t).Changes().To(results)
		processor.Commit(results.Read(t), "database", sink, sink.Mirror)
	}})
}
