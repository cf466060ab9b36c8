//go:build integration

package bench

import (
	"cmp"
	"maps"
	"slices"
)

const hourMillis, dayMillis = 3_600_000, 24 * 3_600_000

var serviceOperators = []serviceOperator{
	{"copy", eachKey(amountsOf), inOrder},
	{"sort", eachSorted(amountsOf), inOrder},
	{"pattern", eachSorted(probes), inAnyOrder},
	{"deduplicate", eachSorted(aMinuteApart), inOrder},
	{"last", eachSorted(amountsOf), lastWithin(0)},
	{"over-rows", eachSorted(runningSums(func(_ []charge, first, last int) bool { return last-first < 1000 })), inOrder},
	{"over-span", eachSorted(runningSums(func(c []charge, first, last int) bool { return c[last].time-c[first].time <= dayMillis })), inOrder},
	{"timers", eachKey(reminders), inOrder},
	{"list", eachKey(lengths(func(charge) bool { return false })), inOrder},
	{"map", eachKey(distinctSoFar), inOrder},
	{"average", eachKey(func(c []charge) []int64 { return []int64{totalOf(c) / int64(len(c))} }), lastWithin(0)},
	{"distinct", eachKey(distinctSoFar), lastWithin(0.024)},
	{"quantiles", eachKey(func(c []charge) []int64 { return slices.Sorted(slices.Values(amountsOf(c)))[:(len(c)+1)/2] }), lastWithin(0.0101)},
	{"calendar", eachSorted(dailySums), inOrder},
	{"cumulating", eachSorted(sumsOfTheDaySoFar), inOrder},
	{"wall-clock", eachKey(func(c []charge) []int64 { return []int64{totalOf(c)} }), lastWithin(0)},
	{"join", eachKey(evenWithOdd), inAnyOrder},
	{"top-n", leadersOfEachHour, inOrder},
	{"erase", eachKey(lengths(func(c charge) bool { return c.amount%100 == 0 && c.key != 0 || c.amount%20_000 == 0 })), inOrder},
	{"lookup", eachKey(squares), inOrder},
	{"chosen", eachKey(amountsOf), inAnyOrder},
}

// grouped yields the groups in order, and each one's charges as they came.
func grouped(charges []charge, by func(charge) int64) (groups [][]charge) {
	found := map[int64][]charge{}
	for _, c := range charges {
		found[by(c)] = append(found[by(c)], c)
	}
	for _, group := range slices.Sorted(maps.Keys(found)) {
		groups = append(groups, found[group])
	}
	return groups
}

func byKey(c charge) int64 { return c.key }

func every(millis int64) func(charge) int64 { return func(c charge) int64 { return c.time / millis } }

func eachKey(recompute func([]charge) []int64) func([]charge) amountsByKey {
	return func(charges []charge) amountsByKey {
		all := amountsByKey{}
		for _, own := range grouped(charges, byKey) {
			if results := recompute(own); len(results) > 0 {
				all[own[0].key] = results
			}
		}
		return all
	}
}

func eachSorted(recompute func([]charge) []int64) func([]charge) amountsByKey {
	return eachKey(func(own []charge) []int64 {
		return recompute(slices.SortedFunc(slices.Values(own), func(a, b charge) int { return cmp.Compare(a.time, b.time) }))
	})
}

func reminders(charges []charge) (times []int64) {
	for _, c := range charges {
		times = append(times, c.time+dayMillis+86*c.amount)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func amountsOf(charges []charge) (amounts []int64) {
	for _, c := range charges {
		amounts = append(amounts, c.amount)
	}
	return amounts
}

func totalOf(charges []charge) (total int64) {
	for _, c := range charges {
		total += c.amount
	}
	return total
}

func squares(charges []charge) (results []int64) {
	for _, c := range charges {
		results = append(results, (c.amount%1000)*(c.amount%1000))
	}
	return results
}

func probes(charges []charge) (results []int64) {
	for i, small := range charges {
		if small.amount >= 100_000 {
			continue
		}
		next := i + slices.IndexFunc(charges[i:], func(c charge) bool { return c.amount/10_000 == 50 || c.amount >= 990_000 })
		if next > i && charges[next].amount >= 990_000 && charges[next].time-small.time < hourMillis {
			results = append(results, small.amount+charges[next].amount)
		}
	}
	return results
}

func aMinuteApart(charges []charge) (results []int64) {
	var kept int64
	for _, c := range charges {
		if c.time-kept >= 60_000 {
			kept, results = c.time, append(results, c.amount)
		}
	}
	return results
}

func runningSums(covers func(charges []charge, first, last int) bool) func([]charge) []int64 {
	return func(charges []charge) (results []int64) {
		first, sum := 0, int64(0)
		for last, c := range charges {
			for sum += c.amount; !covers(charges, first, last); first++ {
				sum -= charges[first].amount
			}
			results = append(results, sum)
		}
		return results
	}
}

func lengths(erases func(charge) bool) func([]charge) []int64 {
	return func(charges []charge) (results []int64) {
		var length, erased int64
		for _, c := range charges {
			if erases(c) {
				length, erased = 0, max(erased, c.time)
			} else if c.time >= erased {
				length++
				results = append(results, length)
			}
		}
		return results
	}
}

func distinctSoFar(charges []charge) (results []int64) {
	seen := map[int64]bool{}
	for _, c := range charges {
		seen[c.amount] = true
		results = append(results, int64(len(seen)))
	}
	return results
}

func dailySums(charges []charge) (results []int64) {
	for _, day := range grouped(charges, every(dayMillis)) {
		results = append(results, totalOf(day))
	}
	return results
}

func sumsOfTheDaySoFar(charges []charge) (results []int64) {
	for _, day := range grouped(charges, every(dayMillis)) {
		for hour := day[0].time % dayMillis / hourMillis; hour < 24; hour++ {
			results = append(results, totalOf(slices.DeleteFunc(slices.Clone(day), func(c charge) bool { return c.time%dayMillis/hourMillis > hour })))
		}
	}
	return results
}

func evenWithOdd(charges []charge) (results []int64) {
	for _, second := range grouped(charges, every(1000)) {
		for _, even := range second {
			for _, odd := range second {
				if even.amount%2 == 0 && odd.amount%2 == 1 {
					results = append(results, even.amount+odd.amount)
				}
			}
		}
	}
	return results
}

func leadersOfEachHour(charges []charge) amountsByKey {
	var results []int64
	for _, hour := range grouped(charges, every(hourMillis)) {
		var sums []charge
		for _, own := range grouped(hour, byKey) {
			sums = append(sums, charge{amount: totalOf(own)})
		}
		slices.SortFunc(sums, func(a, b charge) int { return cmp.Compare(b.amount, a.amount) })
		results = append(results, totalOf(sums[:min(10, len(sums))]))
	}
	return amountsByKey{0: results}
}
