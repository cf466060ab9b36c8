package batch

// OnTheRight divides one input between the sides of a join.
func OnTheRight(id int64) bool { return id%3 == 0 }

// Pairs returns an event for each result of a join of events whose times rise, in its order.
func Pairs(events []Event, within int64) (pairs []Event) {
	for i, second := range events {
		for _, first := range events[:i] {
			if first.Key != second.Key || OnTheRight(first.ID) == OnTheRight(second.ID) || second.Time-first.Time > within {
				continue
			}
			id := Pair(first.ID, second.ID)
			if OnTheRight(first.ID) {
				id = Pair(second.ID, first.ID)
			}
			pairs = append(pairs, Event{Key: second.Key, ID: id, Time: second.Time})
		}
	}
	return pairs
}
