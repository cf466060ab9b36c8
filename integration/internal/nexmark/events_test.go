package nexmark

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"
)

type event struct {
	Type    int `json:"event_type"`
	Person  struct{ Name, EmailAddress, CreditCard, City, State, DateTime, Extra string }
	Auction struct {
		ItemName, Description, DateTime, Extra string
		Seller                                 int
	}
	Bid struct {
		Auction, Bidder, Price int
		DateTime, Extra        string
	}
}

func TestEventsHaveNexmarksShapeAndNoTies(t *testing.T) {
	var (
		counts, sizes                       [3]float64
		hotSellers, hotBidders, hotAuctions float64
		lastTime                            string
	)
	generator, offers := NewGenerator(1), map[[2]int]bool{}
	for range 20_000 {
		var e event
		err := json.Unmarshal(generator.Next(), &e)
		if err != nil {
			t.Fatal(err)
		}
		p, a, b := e.Person, e.Auction, e.Bid
		now := p.DateTime + a.DateTime + b.DateTime
		if now <= lastTime {
			t.Fatalf("%s follows %s", now, lastTime)
		}
		lastTime = now
		counts[e.Type]++
		switch e.Type {
		case 0:
			sizes[0] += float64(8 + len(p.Name+p.EmailAddress+p.CreditCard+p.City+p.State+p.Extra))
		case 1:
			sizes[1] += float64(48 + len(a.ItemName+a.Description+a.Extra))
			hotSellers += oneIf(a.Seller%100 == 0)
		default:
			sizes[2] += float64(32 + len(b.Extra))
			hotBidders += oneIf(b.Bidder%100 == 1)
			hotAuctions += oneIf(b.Auction%100 == 0)
			offers[[2]int{b.Auction, b.Price}] = true
		}
	}
	if counts != [3]float64{400, 1200, 18_400} || len(offers) != 18_400 {
		t.Errorf("there are %v persons, auctions and bids, with %d distinct offers", counts, len(offers))
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"a person's size":           {sizes[0] / counts[0], 200},
		"an auction's size":         {sizes[1] / counts[1], 500},
		"a bid's size":              {sizes[2] / counts[2], 100},
		"the share of hot sellers":  {hotSellers / counts[1], 0.75},
		"the share of hot bidders":  {hotBidders / counts[2], 0.75},
		"the share of hot auctions": {hotAuctions / counts[2], 0.5},
	} {
		if math.Abs(c.got/c.want-1) > 0.05 {
			t.Errorf("%s is %.3g, want about %v", name, c.got, c.want)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func TestASeedFixesTheEvents(t *testing.T) {
	first, again, other := NewGenerator(1), NewGenerator(1), NewGenerator(2)
	for range 500 {
		want, got, unlike := first.Next(), again.Next(), other.Next()
		if !bytes.Equal(got, want) || bytes.Equal(unlike, want) {
			t.Fatalf("seed 1 gave %s and then %s, and seed 2 gave %s", want, got, unlike)
		}
	}
}
