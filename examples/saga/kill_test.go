//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
)

func TestMain(m *testing.M) { apptest.OrMain(m, main) }

func TestEachOrderEndsOnceThroughKills(t *testing.T) {
	type delivery struct {
		feed.Record
		at time.Time
	}
	var (
		random     = rand.New(rand.NewPCG(1, 1))
		deliveries []delivery
		want       []apptest.Row
	)
	for i := range 1200 {
		order, placed := fmt.Sprint("order-", i), nine.Add(time.Duration(i)*10*time.Second)
		at, command := placed, ""
		for _, status := range []string{"placed", "reserved", "paid", "shipped"}[:min(4, 1+random.IntN(8))] {
			value, err := json.Marshal(event{status, at})
			if err != nil {
				t.Fatal(err)
			}
			delay := time.Duration(random.IntN(60)) * time.Second
			deliveries = append(deliveries, delivery{feed.Record{Key: []byte(order), Value: value}, at.Add(delay)})
			if at.Sub(placed) < 30*time.Minute {
				command = map[string]string{"shipped": "complete"}[status] + undo[status]
			}
			at = at.Add(time.Duration(1+random.IntN(1+random.IntN(2000))) * time.Second)
		}
		want = append(want, apptest.Row{Key: order, Value: command})
	}
	slices.SortStableFunc(deliveries, func(a, b delivery) int { return a.at.Compare(b.at) })
	var input []feed.Record
	for _, d := range deliveries {
		input = append(input, d.Record)
	}
	apptest.Identical(t, apptest.RunThroughKills(t, input), want)
}
