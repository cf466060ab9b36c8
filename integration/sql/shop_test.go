//go:build integration

package sql_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

const patience = 3 * time.Minute

type order struct {
	ID       int `json:"id"`
	Customer int `json:"customer"`
	Amount   int `json:"amount"`
}

// A shop makes seeded changes to the tables of testdata/shop.sql, and works out what its sinks must have.
type shop struct {
	t       *testing.T
	weir    string
	brokers []string
	id      string
	random  *rand.Rand

	regions map[int]string // by customer
	orders  map[int]*order
	paid    map[int]int // by order
	unsent  map[string][]*kgo.Record
}

func openShop(t *testing.T) *shop {
	s := &shop{
		t: t, weir: testrig.Build(t, "./cmd/weir"), brokers: testrig.Kafka(t), id: testrig.AppID(t), random: rand.New(rand.NewPCG(1, 1)),
		regions: map[int]string{}, orders: map[int]*order{}, paid: map[int]int{}, unsent: map[string][]*kgo.Record{},
	}
	for _, table := range []string{"customers", "orders", "payments", "revenue", "paid", "largest"} {
		testrig.CreateTopic(t, s.brokers, s.topic(table), 3)
	}
	return s
}

func (s *shop) topic(table string) string { return s.id + "." + table }

// file returns the path of the query, with each old text in it replaced by a new one.
func (s *shop) file(edits ...string) string {
	text, err := os.ReadFile("testdata/shop.sql")
	path := filepath.Join(s.t.TempDir(), "shop.sql")
	if err == nil {
		err = os.WriteFile(path, []byte(strings.NewReplacer(append(edits, "APP", s.id)...).Replace(string(text))), 0o600)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *shop) start(command, file string, args ...string) *testrig.Process {
	return testrig.Start(s.t, s.weir, append([]string{command, file, "--brokers", strings.Join(s.brokers, ","), "--app-id", s.id}, args...)...)
}

func (s *shop) runToEnd(file string) {
	s.t.Helper()
	p := s.start("run", file, "--until-end", "--state-dir", s.t.TempDir())
	if p.Wait(patience) != 0 {
		s.t.Fatal(p.Stderr())
	}
}

func (s *shop) change(count int) {
	for range count {
		customer, id := s.random.IntN(40), s.random.IntN(300)
		switch s.random.IntN(12) {
		case 0, 1, 2:
			s.setRegion(customer, fmt.Sprint("region ", s.random.IntN(1+s.random.IntN(12))))
		case 3:
			s.setRegion(customer, "")
		case 4, 5, 6, 7:
			s.setOrder(id, &order{id, customer, 1 + s.random.IntN(1000)})
		case 8:
			s.setOrder(id, nil)
		default:
			cents := 1 + s.random.IntN(1000)
			s.paid[id] += cents
			s.pay(id, cents)
		}
	}
	s.send()
}

// refund sends a negative payment for each order, which the shop does not count.
func (s *shop) refund() {
	for id := range s.orders {
		s.pay(id, -1)
	}
}

func (s *shop) pay(id, cents int) {
	s.unsent["payments"] = append(s.unsent["payments"], &kgo.Record{Value: fmt.Appendf(nil, `{"order_id":%d,"cents":%d}`, id, cents)})
}

func keyed(id int) *kgo.Record { return &kgo.Record{Key: fmt.Appendf(nil, `{"id":%d}`, id)} }

// setRegion deletes a customer who is given none.
func (s *shop) setRegion(customer int, region string) {
	r := keyed(customer)
	if region != "" {
		r.Value = fmt.Appendf(nil, `{"id":%d,"region":%q}`, customer, region)
	}
	s.regions[customer], s.unsent["customers"] = region, append(s.unsent["customers"], r)
}

func (s *shop) setOrder(id int, after *order) {
	before, op := s.orders[id], "u"
	s.orders[id] = after
	switch {
	case before == nil && after == nil:
		delete(s.orders, id)
		return
	case after == nil:
		delete(s.orders, id)
		op = "d"
	case before == nil:
		op = "c"
	}
	r := keyed(id)
	r.Value, _ = json.Marshal(struct {
		Before *order `json:"before"`
		After  *order `json:"after"`
		Op     string `json:"op"`
	}{before, after, op})
	s.unsent["orders"] = append(s.unsent["orders"], r)
}

func (s *shop) send() {
	for table, records := range s.unsent {
		testrig.Produce(s.t, s.brokers, s.topic(table), records...)
	}
	clear(s.unsent)
}

// rows reads a sink's committed records, and returns the last of each key that has not been deleted.
func (s *shop) rows(sink string) []string {
	latest := map[string]string{}
	for _, r := range testrig.ReadTopic(s.t, s.brokers, s.topic(sink)) {
		latest[string(r.Key)] = string(r.Value)
		if r.Value == nil {
			delete(latest, string(r.Key))
		}
	}
	return slices.Sorted(maps.Values(latest))
}

// agrees takes which of a region's orders, from the largest down, has the column least.
func (s *shop) agrees(least func([]*order) *order) error {
	want, byRegion, paid := map[string][]string{}, map[string][]*order{}, map[int]int{}
	for id, o := range s.orders {
		region := cmp.Or(s.regions[o.Customer], "none")
		byRegion[region] = append(byRegion[region], o)
		if s.paid[id] > 0 {
			paid[o.Customer] += s.paid[id]
		}
	}
	for customer, cents := range paid {
		want["paid"] = append(want["paid"], fmt.Sprintf(`{"customer":%d,"cents":%d}`, customer, cents))
	}
	for region, orders := range byRegion {
		slices.SortFunc(orders, func(a, b *order) int { return cmp.Or(b.Amount-a.Amount, a.ID-b.ID) })
		total, buyers := 0, map[int]bool{}
		for i, o := range orders {
			total, buyers[o.Customer] = total+o.Amount, true
			if i < 3 {
				want["largest"] = append(want["largest"], fmt.Sprintf(`{"id":%d,"region":%q,"place":%d}`, o.ID, region, i+1))
			}
		}
		if region != "none" {
			want["revenue"] = append(want["revenue"], fmt.Sprintf(`{"region":%q,"total":%d,"least":%d,"buyers":%d}`, region, total, least(orders).Amount, len(buyers)))
		}
	}
	for _, sink := range []string{"revenue", "paid", "largest"} {
		got, want := s.rows(sink), slices.Sorted(slices.Values(want[sink]))
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has\n%s\nwant\n%s", sink, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	return nil
}

func smallest(orders []*order) *order { return orders[len(orders)-1] }

func (s *shop) mustAgree(least func([]*order) *order) {
	s.t.Helper()
	if err := s.agrees(least); err != nil {
		s.t.Fatal(err)
	}
}

// await fails at once if an instance stops.
func (s *shop) await(condition func() error, instances ...*testrig.Process) {
	s.t.Helper()
	testrig.Eventually(s.t, patience, func() error {
		for _, p := range instances {
			if !p.Running() {
				s.t.Fatalf("an instance has stopped: %s", p.Stderr())
			}
		}
		return condition()
	})
}

func stop(instances ...*testrig.Process) {
	for _, p := range instances {
		p.Terminate()
	}
	for _, p := range instances {
		p.Wait(patience)
	}
}
