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

func TestAlertsAreExactThroughKills(t *testing.T) {
	var (
		random = rand.New(rand.NewPCG(1, 1))
		input  []feed.Record
		byCard = map[string][]event{}
	)
	for i := range 4000 {
		card := fmt.Sprint("card-", random.IntN(1+random.IntN(60)))
		e := event{
			Check: random.IntN(8) == 0, Cents: []int64{1, 20_00, 20_00, 500_00}[random.IntN(4)] + random.Int64N(99),
			Country: []string{"NO", "BR"}[random.IntN(10)/9], At: nine.Add(time.Duration(5*i+random.IntN(60)) * time.Second),
		}
		value, err := json.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		input, byCard[card] = append(input, feed.Record{Key: []byte(card), Value: value}), append(byCard[card], e)
	}

	var want []apptest.Row
	for card, all := range byCard {
		slices.SortStableFunc(all, func(a, b event) int { return a.At.Compare(b.At) })
		for _, alert := range slices.Concat(plainProbes(all), plainTrips(all), plainExcess(all)) {
			want = append(want, apptest.Row{Key: card, Value: alert})
		}
	}
	apptest.Identical(t, apptest.RunThroughKills(t, input), want)
}

func plainProbes(all []event) (found []string) {
	for i := 0; i < len(all); i++ {
		small := all[i]
		for j := i + 1; isSmall(small) && j < len(all) && all[j].At.Sub(small.At) < 10*time.Minute && !all[j].Check; j++ {
			if isLarge(all[j]) {
				found, i = append(found, fmt.Sprintf("%d cents, and then %d", small.Cents, all[j].Cents)), j
				break
			}
		}
	}
	return found
}

func plainTrips(all []event) (found []string) {
	for i, there := range all[1:] {
		if here := all[i]; !here.Check && !there.Check && here.Country != there.Country && there.At.Sub(here.At) < 5*time.Minute {
			found = append(found, fmt.Sprintf("in %s, and then in %s", here.Country, there.Country))
		}
	}
	return found
}

func plainExcess(all []event) (found []string) {
	for _, e := range all {
		var total int64
		for _, other := range all {
			if age := e.At.Sub(other.At); !other.Check && age >= 0 && age <= time.Hour {
				total += other.Cents
			}
		}
		if !e.Check && total > hourlyLimit {
			found = append(found, fmt.Sprintf("%d cents in an hour", total))
		}
	}
	return found
}
