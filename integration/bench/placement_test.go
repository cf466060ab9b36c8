//go:build integration

package bench

import (
	"strconv"
	"testing"
)

const ticks = 2_000_000

// BenchmarkPlacementCheck compares bargainindex with itself on an input that is not checked.
// The difference is small, so it takes many turns.
func BenchmarkPlacementCheck(b *testing.B) {
	checked := backlog(b, "bargainindex", ticks)
	unchecked := &workload{b: b, brokers: checked.brokers, program: checked.program, app: "unchecked-bargainindex", id: checked.id, runs: 1000}
	compareOver(b, 21, ticks, unchecked.timed(), checked.timed())
}

// BenchmarkCarriedInput compares a direct input with the same records from two kinds of producer.
func BenchmarkCarriedInput(b *testing.B) {
	direct, mixed := backlog(b, "bargainindex", ticks), backlog(b, "bargainindex", ticks/2)
	mixed.finish(mixed.start("gen", "--count", strconv.Itoa(ticks/2), "--partitioner", "input=crc32"))
	compare(b, ticks, direct.timed(), mixed.timed())
}
