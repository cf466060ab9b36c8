package batch

import (
	"cmp"
	"slices"
)

// inTimeOrder returns each key's events by time, and those of one time as they were sent.
func inTimeOrder(events []Event) map[string][]Event {
	sorted := map[string][]Event{}
	for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b Event) int { return cmp.Compare(a.Time, b.Time) }) {
		sorted[e.Key] = append(sorted[e.Key], e)
	}
	return sorted
}

// Link adds an event to a hash that depends on order.
func Link(link, id int64) int64 { return link*31%1_000_003 + id }

// Ends returns each key's first and last events by time, and the hash of all in that order.
func Ends(events []Event) (firsts, lasts, chains map[string]int64) {
	firsts, lasts, chains = map[string]int64{}, map[string]int64{}, map[string]int64{}
	for key, all := range inTimeOrder(events) {
		firsts[key], lasts[key] = all[0].ID, all[len(all)-1].ID
		for _, e := range all {
			chains[key] = Link(chains[key], e.ID)
		}
	}
	return firsts, lasts, chains
}

// Distinct has each event that is at least a span after the last such of its key.
func Distinct(events []Event, span int64) Rows {
	rows := Rows{}
	for key, all := range inTimeOrder(events) {
		next := all[0].Time
		for _, e := range all {
			if e.Time >= next {
				rows.Add(key, e.ID)
				next = e.Time + span
			}
		}
	}
	return rows
}

// RowSums sums each event with those of its key before it, n in all.
func RowSums(events []Event, n int) Rows {
	return frameSums(events, func(_ []Event, i, j int) bool { return j <= i && j > i-n })
}

// SpanSums sums each event with those of its key that are up to a span older.
func SpanSums(events []Event, span int64) Rows {
	return frameSums(events, func(all []Event, i, j int) bool { return all[j].Time <= all[i].Time && all[j].Time >= all[i].Time-span })
}

func frameSums(events []Event, covers func(all []Event, i, j int) bool) Rows {
	rows := Rows{}
	for key, all := range inTimeOrder(events) {
		for i := range all {
			var sum int64
			for j, e := range all {
				if covers(all, i, j) {
					sum += e.ID
				}
			}
			rows.Add(key, sum)
		}
	}
	return rows
}

// Opens reports whether an event begins a sequence.
func Opens(id int64) bool { return id%2 == 1 }

// Spoils reports whether an event ends the open sequences with no result.
func Spoils(id int64) bool { return id%7 == 0 }

// Closes reports whether an event completes the open sequences.
func Closes(id int64) bool { return id%3 == 0 }

// Sequences pairs each opening event that is not spoilt with the one that closes it in time, or with 0.
func Sequences(events []Event, within int64) Rows {
	rows := Rows{}
	for key, all := range inTimeOrder(events) {
		for i, e := range all {
			later := all[i+1:]
			end := slices.IndexFunc(later, func(l Event) bool { return Spoils(l.ID) || Closes(l.ID) })
			switch {
			case !Opens(e.ID):
			case end < 0 || later[end].Time >= e.Time+within:
				rows.Add(key, Pair(e.ID, 0))
			case !Spoils(later[end].ID):
				rows.Add(key, Pair(e.ID, later[end].ID))
			}
		}
	}
	return rows
}
