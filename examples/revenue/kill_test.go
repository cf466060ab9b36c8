//go:build integration

package main

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const patience = 3 * time.Minute

func TestMain(m *testing.M) { apptest.OrMain(m, main) }

func TestRevenueEqualsTheDatabasesOwnThroughKills(t *testing.T) {
	brokers, id, postgres := testrig.Kafka(t), testrig.AppID(t), testrig.StartPostgres(t, "fsync=off")
	s := openShop(t, postgres.URL())
	s.change(200) // for the snapshots
	connect := testrig.StartConnect(t, brokers)
	topics := capture(t, connect, postgres, brokers, id, "customers") + "," + capture(t, connect, postgres, brokers, id, "orders")

	t.Setenv("DATABASE_URL", postgres.URL())
	disks := []string{t.TempDir(), t.TempDir()}
	start := func(i int) *testrig.Process {
		return apptest.StartProgram(t, "run", "--brokers", strings.Join(brokers, ","), "--app-id", id, "--topics", topics,
			"--state-dir", disks[i], "--instance-id", fmt.Sprint("instance-", i), "--checkpoint-interval", "500ms")
	}
	instances := []*testrig.Process{start(0), start(1)}
	await := func(condition func() error) {
		t.Helper()
		testrig.Eventually(t, patience, func() error {
			for i, p := range instances {
				if !p.Running() {
					t.Fatalf("instance %d has stopped", i)
				}
			}
			return condition()
		})
	}
	await(s.agrees)

	for round := range 6 {
		before := s.rows("revenue")
		s.change(200)
		if round == 3 {
			s.truncate()
		}
		// The kill comes once results are arriving, and with more changes on their way.
		await(func() error {
			if s.rows("revenue") == before {
				return errors.New("the revenue does not change")
			}
			return nil
		})
		s.change(100)
		i := round % 2
		instances[i].Kill()
		if round%3 == 1 {
			disks[i] = t.TempDir()
		}
		s.change(100)
		instances[i] = start(i)
		if round%3 == 2 { // before the truncate, which would hide a fault, and at the end
			await(s.agrees)
		}
	}
	t.Logf("after %d changes, both have:\n%s", s.changes, s.rows("revenue"))
}

// capture starts a table's connector, and returns its entry for --topics once it has made the topic.
func capture(t *testing.T, connect *testrig.Connect, postgres *testrig.Postgres, brokers []string, id, table string) string {
	var config map[string]string
	if err := json.Unmarshal(readFile(t, "connectors/"+table+".json"), &config); err != nil {
		t.Fatal(err)
	}
	config["topic.prefix"] = id + "-" + config["topic.prefix"]
	connect.Capture(table, postgres, config)

	topic, admin := config["topic.prefix"]+".public."+table, testrig.Admin(t, brokers)
	testrig.Eventually(t, patience, func() error {
		ends, err := admin.ListEndOffsets(t.Context(), topic)
		if err := cmp.Or(err, ends.Error()); err != nil || len(ends[topic]) < 2 {
			return fmt.Errorf("%s has %d partitions: %w", topic, len(ends[topic]), err)
		}
		return nil
	})
	return table + "=" + topic
}

func readFile(t *testing.T, name string) []byte {
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// A shop makes seeded changes to the database.
type shop struct {
	t       *testing.T
	db      *sql.DB
	random  *rand.Rand
	changes int
}

func openShop(t *testing.T, url string) *shop {
	db, err := sql.Open("pgx", url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	s := &shop{t: t, db: db, random: rand.New(rand.NewPCG(1, 1))}
	s.exec(string(readFile(t, "schema.sql")))
	// Uncompressed, a long value is kept apart, and is left out of an update that does not change it.
	s.exec(`ALTER TABLE customers ALTER region SET STORAGE EXTERNAL; ALTER TABLE orders ALTER notes SET STORAGE EXTERNAL`)
	return s
}

func (s *shop) exec(statement string, args ...any) {
	if _, err := s.db.ExecContext(s.t.Context(), statement, args...); err != nil {
		s.t.Fatalf("%s: %v", statement, err)
	}
}

func (s *shop) change(count int) {
	const long = 2200
	for range count {
		s.changes++
		customer, otherCustomer, order, otherOrder := s.random.IntN(60), s.random.IntN(60), s.random.IntN(600), s.random.IntN(600)
		amount := fmt.Sprintf("%d.%02d", s.random.Int64N(1e9)-1e8, s.random.IntN(100))
		region := fmt.Sprint("region ", s.random.IntN(1+s.random.IntN(12)))
		if s.random.IntN(3) == 0 {
			region += strings.Repeat(".", long)
		}
		switch s.random.IntN(14) {
		case 0, 1:
			s.exec(`INSERT INTO customers VALUES ($1, 'new', $2) ON CONFLICT (id) DO UPDATE SET region = excluded.region`, customer, region)
		case 2:
			s.exec(`UPDATE customers SET name = $2 WHERE id = $1`, customer, amount)
		case 3: // with its region, since a new key has no row to take a long one from
			s.exec(`UPDATE customers SET id = $2, region = $3 WHERE id = $1 AND NOT EXISTS (SELECT FROM customers WHERE id = $2)`, customer, otherCustomer, region)
		case 4:
			s.exec(`DELETE FROM customers WHERE id = $1`, customer)
		case 5, 6, 7, 8, 9:
			s.exec(`INSERT INTO orders VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, order, customer, amount, strings.Repeat("n", long*(order%2)))
		case 10:
			s.exec(`UPDATE orders SET amount = $2 WHERE id = $1`, order, amount)
		case 11:
			s.exec(`UPDATE orders SET customer_id = $2 WHERE id = $1`, order, customer)
		case 12:
			s.exec(`UPDATE orders SET id = $2 WHERE id = $1 AND NOT EXISTS (SELECT FROM orders WHERE id = $2)`, order, otherOrder)
		default:
			s.exec(`DELETE FROM orders WHERE id = $1`, order)
		}
	}
}

// truncate has changes on both sides of it, in one transaction.
func (s *shop) truncate() {
	s.exec(`UPDATE orders SET amount = amount + 1; TRUNCATE orders;
		INSERT INTO orders SELECT n, n % 60, n * 0.07 FROM generate_series(1, 600, 3) AS n`)
}

func (s *shop) rows(table string) (text string) {
	query := `SELECT coalesce(string_agg(format('%s (%s): %s orders, %s', left(region, 12), length(region), orders, total), E'\n' ORDER BY region), '') FROM ` + table
	if err := s.db.QueryRowContext(s.t.Context(), query).Scan(&text); err != nil {
		s.t.Fatal(err)
	}
	return text
}

func (s *shop) agrees() error {
	if got, want := s.rows("revenue"), s.rows("expected_revenue"); got != want || want == "" {
		return fmt.Errorf("the revenue is\n%s\nand PostgreSQL's own is\n%s", got, want)
	}
	return nil
}
