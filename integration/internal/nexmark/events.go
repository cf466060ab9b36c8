// Package nexmark has what the race with Flink SQL needs besides the systems: a seeded
// input, Nexmark's queries fitted with Kafka sinks, and a digest of their results.
package nexmark

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// The shape is that of Nexmark's own generator, with its defaults.
const (
	// Each cycle of events is a person, then auctions, then bids.
	cycle, auctionsInCycle = 50, 3

	// These average sizes count 8 bytes for a number or a time, and leave out a bid's
	// channel and URL. The field extra makes up the rest.
	personBytes, auctionBytes, bidBytes = 200, 500, 100

	firstID, firstCategory, categories = 1000, 10, 5

	// An event names one of the latest persons or auctions, or one of the next few to come.
	activePersons, openAuctions, lead = 1000, 100, 10
	// One in each run of so many persons or auctions is hot, until the next run begins.
	hotEvery = 100

	coldChannels = 10_000
	timeLayout   = "2006-01-02 15:04:05.000"
)

var (
	hotChannels = []string{"Google", "Facebook", "Baidu", "Apple"}
	givenNames  = []string{"Ada", "Bruno", "Chiara", "Dmitri", "Esther", "Farid", "Grace", "Hugo"}
	familyNames = []string{"Okafor", "Lind", "Moreau", "Tanaka", "Silva", "Novak", "Hughes"}
	cities      = []string{"Tucson", "Sacramento", "Pocatello", "Eugene", "Spokane", "Laramie"}
	states      = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
)

// A Generator makes the same events for the same seed. Unlike Nexmark's own it leaves no
// ties, so that a ranking has one right answer: each event has a millisecond to itself,
// and no two bids in an auction have the same price.
type Generator struct {
	random *rand.Rand
	now    time.Time
	// These count the events so far.
	events, persons, auctions int
	// prices has those that were bid in each auction that can still get a bid.
	prices map[int]map[int]bool
	// channels has the JSON fields channel and url of each, the hot ones first.
	channels []string
}

// NewGenerator returns a generator at its first event.
func NewGenerator(seed uint64) *Generator {
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0)), now: time.UnixMilli(1_700_000_000_000).UTC(), prices: map[int]map[int]bool{}}
	for _, name := range hotChannels {
		g.addChannel(name, "")
	}
	for i := range coldChannels {
		parameter := ""
		if g.random.IntN(10) > 0 {
			parameter = fmt.Sprint("&channel_id=", g.random.Int32())
		}
		g.addChannel(fmt.Sprint("channel-", i), parameter)
	}
	return g
}

func (g *Generator) addChannel(name, parameter string) {
	g.channels = append(g.channels, fmt.Sprintf(`"channel":"%s","url":"https://www.example.com/%s/%s/%s/item.htm?query=1%s"`,
		name, g.text(3, 5), g.text(3, 5), g.text(3, 5), parameter))
}

// Pause lets event time pass with no event.
func (g *Generator) Pause(d time.Duration) { g.now = g.now.Add(d) }

// Next returns an event, as JSON for Nexmark's table. No string in it has a comma.
func (g *Generator) Next() []byte {
	place := g.events % cycle
	g.events++
	g.now = g.now.Add(time.Millisecond)
	switch {
	case place == 0:
		return g.person()
	case place <= auctionsInCycle:
		return g.auction()
	default:
		return g.bid()
	}
}

func (g *Generator) person() []byte {
	id := g.persons
	g.persons++
	name, city, state := g.oneOf(givenNames)+" "+g.oneOf(familyNames), g.oneOf(cities), g.oneOf(states)
	email := fmt.Sprintf("%s@%s.example", g.text(3, 7), g.text(3, 5))
	card := fmt.Sprintf("%04d %04d %04d %04d", g.random.IntN(1e4), g.random.IntN(1e4), g.random.IntN(1e4), g.random.IntN(1e4))
	extra := g.padding(personBytes - 8 - len(name+email+card+city+state))
	return fmt.Appendf(nil, `{"event_type":0,"person":{"id":%d,"name":"%s","emailAddress":"%s","creditCard":"%s","city":"%s","state":"%s",`+
		`"dateTime":"%s","extra":"%s"},"auction":null,"bid":null}`,
		firstID+id, name, email, card, city, state, g.now.Format(timeLayout), extra)
}

func (g *Generator) auction() []byte {
	id := g.auctions
	g.auctions++
	delete(g.prices, id-openAuctions)
	seller := g.choose(g.persons, activePersons, 0.75, 0)
	item, description, initialBid := g.text(3, 20), g.text(3, 100), g.price()
	// On average it lasts until openAuctions more have begun.
	lasts := time.Duration(1+g.random.IntN(2*openAuctions*cycle/auctionsInCycle)) * time.Millisecond
	extra := g.padding(auctionBytes - 6*8 - len(item) - len(description))
	return fmt.Appendf(nil, `{"event_type":1,"person":null,"auction":{"id":%d,"itemName":"%s","description":"%s","initialBid":%d,"reserve":%d,`+
		`"dateTime":"%s","expires":"%s","seller":%d,"category":%d,"extra":"%s"},"bid":null}`,
		firstID+id, item, description, initialBid, initialBid+g.price(),
		g.now.Format(timeLayout), g.now.Add(lasts).Format(timeLayout), firstID+seller, firstCategory+g.random.IntN(categories), extra)
}

func (g *Generator) bid() []byte {
	auction := g.choose(g.auctions, openAuctions, 0.5, 0)
	bidder := g.choose(g.persons, activePersons, 0.75, 1) // never the hot seller
	channels := g.channels[:len(hotChannels)]
	if g.random.IntN(2) == 0 {
		channels = g.channels[len(hotChannels):]
	}
	return fmt.Appendf(nil, `{"event_type":2,"person":null,"auction":null,"bid":{"auction":%d,"bidder":%d,"price":%d,%s,"dateTime":"%s","extra":"%s"}}`,
		firstID+auction, firstID+bidder, g.newPrice(auction), g.oneOf(channels), g.now.Format(timeLayout), g.padding(bidBytes-4*8))
}

// choose picks among the latest of count persons or auctions. With the chance hotShare it
// is the hot one, which has that place in its run.
func (g *Generator) choose(count, latest int, hotShare float64, place int) int {
	if g.random.Float64() < hotShare {
		return (count-1)/hotEvery*hotEvery + place
	}
	oldest := max(count-latest, 0)
	return oldest + g.random.IntN(count+lead-oldest)
}

// price is in cents, from a dollar to a million, with each order of magnitude as likely.
func (g *Generator) price() int { return int(100 * math.Pow(10, 6*g.random.Float64())) }

func (g *Generator) newPrice(auction int) int {
	if g.prices[auction] == nil {
		g.prices[auction] = map[int]bool{}
	}
	taken, price := g.prices[auction], g.price()
	for taken[price] {
		price = g.price()
	}
	taken[price] = true
	return price
}

func (g *Generator) oneOf(choices []string) string { return choices[g.random.IntN(len(choices))] }

func (g *Generator) padding(average int) []byte { return g.text(average-average/5, average+average/5) }

func (g *Generator) text(shortest, longest int) []byte {
	letters := make([]byte, shortest+g.random.IntN(longest-shortest+1))
	for i := range letters {
		letters[i] = 'a' + byte(g.random.IntN(26))
	}
	return letters
}
