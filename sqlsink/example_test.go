package sqlsink_test

import (
	"database/sql"
	"fmt"
	"log"
	"math/big"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sqlsink"
)

// This keeps a table that was made with
//
//	CREATE TABLE revenue (region text PRIMARY KEY, total numeric(12,2), order_count bigint)
func Example() {
	type Revenue struct {
		Total      *big.Rat
		OrderCount int64
	}
	revenue := processor.NewTopic("revenue", codec.String, codec.JSON[Revenue]())

	db, err := sql.Open("pgx", "postgres://shop@127.0.0.1/shop")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	sink, err := sqlsink.Postgres[string, Revenue](db, "revenue", "region")
	if err != nil {
		log.Fatal(err)
	}
	processortest.New(nil, func(t *processor.Topology) { // the database is first called at a record
		processor.Commit(revenue.Read(t), "revenue", sink, sink.Mirror)
	})
	fmt.Printf("%+v\n", sink.Limits())
	// Output: {Writes:2000 Timeout:30s}
}
