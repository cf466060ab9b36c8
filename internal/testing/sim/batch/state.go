package batch

import "slices"

// Batches ends each key's batch at an ID that 5 divides. For each event that is not poisoned
// it gives the sum of the batch's last three IDs, its size and its number of buckets, as one number.
func Batches(events []Event) Rows {
	rows, batches := Rows{}, map[string][]int64{}
	for _, e := range events {
		if Poisoned(e.ID) {
			continue
		}
		ids, buckets := append(batches[e.Key], e.ID), map[string]bool{}
		var sum int64
		for i, id := range slices.Backward(ids) {
			buckets[Bucket(id)] = true
			if i >= len(ids)-3 {
				sum += id
			}
		}
		rows.Add(e.Key, Pair(Pair(sum, int64(len(ids))), int64(len(buckets))))
		if e.ID%5 == 0 {
			ids = nil
		}
		batches[e.Key] = ids
	}
	return rows
}

// Summaries gives what a function makes of the IDs in each bucket.
func Summaries(events []Event, summary func(ids []int64) int64) map[string]int64 {
	ids, summaries := map[string][]int64{}, map[string]int64{}
	for _, e := range events {
		ids[Bucket(e.ID)] = append(ids[Bucket(e.ID)], e.ID)
	}
	for bucket, all := range ids {
		summaries[bucket] = summary(all)
	}
	return summaries
}
