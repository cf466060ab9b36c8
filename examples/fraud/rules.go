package main

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/windows"
)

// An event is a charge to a card, or a check of who holds it.
type event struct {
	Check   bool      `json:"check"`
	Cents   int64     `json:"cents"`
	Country string    `json:"country"`
	At      time.Time `json:"at"`
}

func isCheck(e event) bool  { return e.Check }
func isCharge(e event) bool { return !e.Check }
func isSmall(e event) bool  { return isCharge(e) && e.Cents < 1_00 }
func isLarge(e event) bool  { return isCharge(e) && e.Cents >= 500_00 }

const hourlyLimit = 2000_00

var (
	// Events may come up to a minute out of order.
	events = processor.NewTopic("input", codec.String, codec.JSON[event]()).
		WithEventTime(func(_ string, e event) int64 { return e.At.UnixMilli() }).WithLag(time.Minute)
	alerts = processor.NewTopic("output", codec.String, codec.String)

	probes   = kstore.Define("probes", codec.String, codec.JSON[event]())
	trips    = kstore.Define("trips", codec.String, codec.JSON[event]())
	spending = kstore.Define("spending", codec.String, codec.Int64)

	// A thief tries a card with a small charge, and then makes a large one.
	probing = patterns.Begin("small", isSmall).
		NotFollowedBy("check", isCheck).
		FollowedBy("large", isLarge).
		Within(10 * time.Minute).
		SkipPastLast()

	// Two charges in a row are in different countries.
	travelling = patterns.Begin("here", isCharge).
			Next("there", isCharge).If(isAbroad).
			Within(5 * time.Minute)
)

func isAbroad(e event, so patterns.Partial[event]) (bool, error) {
	return e.Country != so.Last("here").Country, nil
}

func rules(t *processor.Topology) {
	all := events.Read(t)

	probed, _, _ := patterns.Find(all, probes, probing)
	processor.MapValues(probed, func(_ string, m patterns.Match[event]) (string, error) {
		return fmt.Sprintf("%d cents, and then %d", m.First("small").Cents, m.First("large").Cents), nil
	}).To(alerts)

	travelled, _, _ := patterns.Find(all, trips, travelling)
	processor.MapValues(travelled, func(_ string, m patterns.Match[event]) (string, error) {
		return fmt.Sprintf("in %s, and then in %s", m.First("here").Country, m.First("there").Country), nil
	}).To(alerts)

	charges := all.Filter(func(_ string, e event) bool { return isCharge(e) })
	cents := processor.MapValues(charges, func(_ string, e event) (int64, error) { return e.Cents, nil })
	hourly, _ := windows.Over(cents, spending, windows.LastSpan{Size: time.Hour}, processor.Sum)
	excess := hourly.Filter(func(_ string, total int64) bool { return total > hourlyLimit })
	processor.MapValues(excess, func(_ string, total int64) (string, error) {
		return fmt.Sprintf("%d cents in an hour", total), nil
	}).To(alerts)
}
