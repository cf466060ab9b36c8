package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql"
)

func compile(t *testing.T, name, text string, options ...sql.Option) *sql.Script {
	t.Helper()
	script, err := sql.Compile(name, text, options...)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func start(t *testing.T, define func(*processor.Topology), with ...processortest.Option) *processortest.Driver {
	t.Helper()
	return processortest.New(t, define, append(with, configured(define))...)
}

func refusal(define func(*processor.Topology)) error {
	return sql.Configure(new(config.Default("test")), define)
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, and should have %q", err, part)
		}
	}
}

func order(d *processortest.Driver, customer string, amount, second int) {
	processortest.Send(d, textTopic("orders"), line{
		NullKey: true, Value: fmt.Sprintf(`{"customer": %q, "amount": %d, "placed_at": "1970-01-01 00:00:%02d"}`, customer, amount, second),
	})
}

// reasons returns those of the dead letters.
func reasons(d *processortest.Driver) (all []string) {
	for _, letter := range processortest.Read(d, processortest.DeadLetters) {
		for _, h := range letter.Headers {
			if h.Key == "weir-reason" {
				all = append(all, string(h.Value))
			}
		}
	}
	return all
}

// selected returns the rows of a query, and why any failed, once ada has ordered 7.
func selected[T any](t *testing.T, query string, options ...sql.Option) (rows []T, failures []string) {
	t.Helper()
	script := compile(t, "query.sql", ordersTable+query, options...)
	d := start(t, func(t *processor.Topology) {
		processor.MapValues(sql.Stream[T](t, script), func(_ string, row T) (string, error) {
			rows = append(rows, row)
			return "", nil
		}).To(textTopic("out"))
	})
	order(d, "ada", 7, 1)
	d.Drain()
	return rows, reasons(d)
}

func expectFailure(t *testing.T, failures []string, part string) {
	t.Helper()
	if len(failures) != 1 || !strings.Contains(failures[0], part) {
		t.Errorf("the failures are %q, and should be one with %q", failures, part)
	}
}
