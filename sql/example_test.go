package sql_test

import (
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql"
)

const ordersTable = `
CREATE TABLE orders (customer STRING, amount BIGINT, placed_at TIMESTAMP(3), WATERMARK FOR placed_at AS placed_at)
WITH ('connector' = 'kafka', 'topic' = 'shop.orders', 'properties.bootstrap.servers' = 'kafka:9092', 'format' = 'json');
`

type line = processor.Record[string, string]

func textTopic(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}

func configured(define func(*processor.Topology)) processortest.Option {
	return processortest.Settings(func(s *config.Settings) {
		if err := sql.Configure(s, define); err != nil {
			panic(err)
		}
	})
}

func ExampleConfigure() {
	script, err := sql.Compile("large.sql", ordersTable+`SELECT * FROM orders WHERE amount > 100`)
	if err != nil {
		log.Fatal(err)
	}
	settings := config.Default("large")
	if err := sql.Configure(&settings, script.Build); err != nil {
		log.Fatal(err)
	}
	fmt.Println(settings.Brokers, settings.Topics) // for processor.Run(ctx, settings, script.Build)
	// Output: [kafka:9092] map[orders:shop.orders]
}

func ExampleStream() {
	type Order struct {
		Domain   string
		PlacedAt time.Time
	}
	script, err := sql.Compile("domains.sql", ordersTable+`SELECT domain_of(customer) AS domain, placed_at FROM orders`,
		sql.Function1("domain_of", func(address string) (string, error) { return address[strings.LastIndex(address, "@")+1:], nil }))
	if err != nil {
		log.Fatal(err)
	}
	domains := processor.NewTopic("domains", codec.String, codec.JSON[Order]())
	define := func(t *processor.Topology) { sql.Stream[Order](t, script).To(domains) }

	d := processortest.New(nil, define, configured(define))
	processortest.Send(d, textTopic("orders"), line{Value: `{"customer": "ada@example.com", "placed_at": "2026-01-05 09:30:00"}`})
	fmt.Println(processortest.Read(d, domains)[0].Value)
	// Output: {example.com 2026-01-05 09:30:00 +0000 UTC}
}

func ExampleTable() {
	script, err := sql.Compile("spent.sql", ordersTable+`SELECT customer, SUM(amount) FROM orders GROUP BY customer`)
	if err != nil {
		log.Fatal(err)
	}
	define := func(t *processor.Topology) {
		spent := sql.Table(t, script, kstore.Define("spent", codec.String, codec.Int64))
		processor.JoinTable(textTopic("visits").Read(t), spent, func(customer, page string, total int64) (string, error) {
			return fmt.Sprint(customer, ", who has spent ", total, ", is at ", page), nil
		}).To(textTopic("greetings"))
	}

	d := processortest.New(nil, define, configured(define), processortest.Partitions(3))
	processortest.Send(d, textTopic("orders"),
		line{Value: `{"customer": "ada", "amount": 70, "placed_at": "2026-01-05 09:30:00"}`},
		line{Value: `{"customer": "ada", "amount": 20, "placed_at": "2026-01-05 09:31:00"}`})
	processortest.Send(d, textTopic("visits"), line{Key: "ada", Value: "/sale"})
	fmt.Println(processortest.Read(d, textTopic("greetings"))[0].Value)
	// Output: ada, who has spent 90, is at /sale
}
