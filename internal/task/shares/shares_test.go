package shares

import "testing"

func TestCachesGoToTheTasksThatMissAndComeBack(t *testing.T) {
	const equal = 1 << 20
	var (
		pool  Pool
		tasks []*Share
		woken [4]int
	)
	for i := range woken {
		tasks = append(tasks, pool.Open(func() { woken[i]++ }))
	}
	expectMostWith := func(busy int) {
		t.Helper()
		var sum int64
		for _, s := range tasks {
			sum += s.Of(equal)
		}
		n := int64(len(tasks))
		if got := tasks[busy].Of(equal); sum > n*equal || got < n*equal-(n-1)*equal/3 {
			t.Fatalf("task %d has %d, and all have %d of %d", busy, got, sum, n*equal)
		}
	}
	for busy := range 2 {
		for range 200 {
			tasks[busy].Report(equal/4, equal)
		}
		expectMostWith(busy)
	}
	if woken[3] == 0 || tasks[3].Of(equal) < equal/4 {
		t.Errorf("a quiet task was woken %d times, and has %d", woken[3], tasks[3].Of(equal))
	}
	tasks[3].Close()
	tasks = tasks[:3]
	expectMostWith(1)
}
