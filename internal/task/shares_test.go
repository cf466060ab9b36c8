package task

import "testing"

func TestCachesGoToTheTasksThatMissAndComeBack(t *testing.T) {
	const equalShare = 1 << 20
	var (
		shares cacheShares
		tasks  [4]cacheShare
		woken  [4]int
	)
	for i := range tasks {
		tasks[i].wake = func() { woken[i]++ }
		tasks[i].portion.Store(whole)
		shares.join(&tasks[i])
	}
	expect := func(busy int) {
		t.Helper()
		var sum int64
		for _, share := range shares.all {
			sum += share.portion.Load()
		}
		most := whole * int64(len(shares.all))
		if got := tasks[busy].portion.Load(); sum > most || got < most-(assured+whole/10)*int64(len(shares.all)-1) {
			t.Fatalf("task %d has %d, and all have %d of %d", busy, got, sum, most)
		}
	}
	for busy := range 2 {
		for range 200 {
			shares.report(&tasks[busy], equalShare/4, equalShare)
		}
		expect(busy)
	}
	if woken[3] == 0 || tasks[3].portion.Load() < assured {
		t.Errorf("a quiet task was woken %d times, and has %d", woken[3], tasks[3].portion.Load())
	}
	shares.leave(&tasks[3])
	expect(1)
}
