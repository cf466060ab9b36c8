// Package batch works out what the simulator's apps must give, from all of their input
// at once. It shares no code with Weir.
package batch

import (
	"cmp"
	"fmt"
	"slices"
)

// An Event is one input record. Each key's are in the order that they were sent.
type Event struct {
	Key string
	// ID is its value, which no other has.
	ID, Time int64
	// Right says that it was sent to the second input.
	Right bool
	// Deletes says that it was sent as a tombstone.
	Deletes bool
}

// Rows counts results, each of which is a key and a value.
type Rows map[string]int

// Add counts one result.
func (r Rows) Add(key string, value int64) { r[fmt.Sprintf("%s=%d", key, value)]++ }

func rowsOf(values map[string]int64) Rows {
	rows := Rows{}
	for key, value := range values {
		rows.Add(key, value)
	}
	return rows
}

// Poisoned reports whether the apps that can fail do so on an event.
func Poisoned(id int64) bool { return id%11 == 0 }

// Bucket is the new key of an event that is regrouped.
func Bucket(id int64) string { return fmt.Sprint("b", id%3) }

// Each gives one result for each event that is kept.
func Each(events []Event, keep func(Event) bool, key func(Event) string) Rows {
	rows := Rows{}
	for _, e := range events {
		if keep(e) {
			rows.Add(key(e), e.ID)
		}
	}
	return rows
}

// Totals sums each bucket.
func Totals(events []Event) map[string]int64 {
	totals := map[string]int64{}
	for _, e := range events {
		totals[Bucket(e.ID)] += e.ID
	}
	return totals
}

// Sums sums each key's events that are not poisoned.
func Sums(events []Event) map[string]int64 {
	sums := map[string]int64{}
	for _, e := range events {
		if !Poisoned(e.ID) {
			sums[e.Key] += e.ID
		}
	}
	return sums
}

// Latest returns each key's last event.
func Latest(events []Event) map[string]int64 {
	latest := map[string]int64{}
	for _, e := range events {
		latest[e.Key] = e.ID
	}
	return latest
}

// InBuckets returns the events with their new keys.
func InBuckets(events []Event) []Event {
	events = slices.Clone(events)
	for i, e := range events {
		events[i].Key = Bucket(e.ID)
	}
	return events
}

// Lookups pairs each left event that is not poisoned with the sum of its key's right ones so far.
func Lookups(events []Event) Rows {
	rows, sums := Rows{}, map[string]int64{}
	for _, e := range events {
		if e.Right {
			sums[e.Key] += e.ID
		} else if !Poisoned(e.ID) {
			rows.Add(e.Key, Pair(sums[e.Key], e.ID))
		}
	}
	return rows
}

// Chains hashes each key's events in order. Every fourth ID starts its key afresh.
func Chains(events []Event) Rows {
	rows, links := Rows{}, map[string]int64{}
	for _, e := range events {
		if Poisoned(e.ID) {
			continue
		}
		links[e.Key] = links[e.Key]*31%1_000_003 + e.ID
		rows.Add(e.Key, links[e.Key])
		if e.ID%4 == 0 {
			delete(links, e.Key)
		}
	}
	return rows
}

// Windows sums each group in each window of that size, which start that far apart.
func Windows(events []Event, group func(Event) string, size, advance int64) Rows {
	sums := map[string]int64{}
	for _, e := range events {
		for start := e.Time - e.Time%advance; start+size > e.Time; start -= advance {
			sums[fmt.Sprintf("%s@%d", group(e), start)] += e.ID
		}
	}
	return rowsOf(sums)
}

// Sessions sums each run of a key's events that are no more than a gap apart.
func Sessions(events []Event, gap int64) Rows {
	events = slices.SortedFunc(slices.Values(events), func(a, b Event) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Time, b.Time)) })
	sums, start := map[string]int64{}, int64(0)
	for i, e := range events {
		if i == 0 || events[i-1].Key != e.Key || e.Time-events[i-1].Time > gap {
			start = e.Time
		}
		sums[fmt.Sprintf("%s@%d", e.Key, start)] += e.ID
	}
	return rowsOf(sums)
}

// Pair is the result of joining two events; right is 0 for a left one with no match.
func Pair(left, right int64) int64 { return 1000*left + right }

// LeftJoin pairs each left event with its key's right ones that are within a distance.
func LeftJoin(events []Event, within int64) Rows {
	rows := Rows{}
	for _, left := range events {
		matched := false
		for _, right := range events {
			if !left.Right && right.Right && right.Key == left.Key && max(right.Time-left.Time, left.Time-right.Time) <= within {
				rows.Add(left.Key, Pair(left.ID, right.ID))
				matched = true
			}
		}
		if !left.Right && !matched {
			rows.Add(left.Key, Pair(left.ID, 0))
		}
	}
	return rows
}

// LastPairs joins each key's last left event to its last right one.
func LastPairs(events []Event) map[string]int64 {
	left, right, pairs := map[string]int64{}, map[string]int64{}, map[string]int64{}
	for _, e := range events {
		if e.Right {
			right[e.Key] = e.ID
		} else {
			left[e.Key] = e.ID
		}
		if left[e.Key] != 0 && right[e.Key] != 0 {
			pairs[e.Key] = Pair(left[e.Key], right[e.Key])
		}
	}
	return pairs
}

// Alarms gives each distinct time that is a delay after one of a key's events.
func Alarms(events []Event, delay int64) Rows {
	rows := Rows{}
	for _, e := range events {
		rows.Add(e.Key, e.Time+delay)
	}
	for row := range rows {
		rows[row] = 1
	}
	return rows
}
