package restore_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

func TestASortedRestoreGivesEachKeysLastValueAcrossLegsAndCrashes(t *testing.T) {
	r, random, want := newRig(t), rand.New(rand.NewPCG(1, 0)), map[string]string{}
	r.Sorting = restore.Sorting{From: 10, LegBytes: 1 << 20}
	for _, changes := range []int{25_000, 4, 40, 3000} {
		for i := range changes {
			raw := record.Raw{Key: fmt.Append(nil, random.IntN(1500))}
			if delete(want, string(raw.Key)); random.IntN(3) > 0 {
				want[string(raw.Key)] = strings.Repeat(fmt.Sprint(i), random.IntN(3)*100)
				raw.Value = append([]byte{wire.Version}, want[string(raw.Key)]...)
			}
			r.Kafka.AppendHeld("app-counts-changelog", 0, raw, 0, true)
		}
		r.change("padding")
		r.restore()
		local, err := r.DB.Copy("counts", 0)
		r.Check(err)
		got := map[string]string{}
		r.Check(local.Scan(state.Span{}, func(key, value []byte) bool {
			got[string(key)] = string(value)
			return true
		}))
		if !maps.Equal(got, want) {
			t.Fatalf("after %d changes it has the keys\n%s, want\n%s", changes, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
		}
		r.disk.Crash(func(int) int { return 0 })
		r.DB = r.disk.Open()
	}
}
