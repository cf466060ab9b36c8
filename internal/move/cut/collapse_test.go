package cut

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
)

func randomChanges(random *rand.Rand, n int, last map[string]string) Records {
	return func(yield func(*record.Raw, error) bool) {
		for i := range n {
			key := strings.TrimPrefix(strconv.Itoa(random.IntN(1+n/3)), "0")
			last[key] = strings.Repeat(strconv.Itoa(i), random.IntN(3)*random.IntN(300))
			raw := record.Raw{Key: []byte(key), Value: []byte(last[key])}
			if random.IntN(4) == 0 {
				delete(last, key)
				raw.Value = nil
			}
			if !yield(&raw, nil) {
				return
			}
		}
	}
}

func TestACollapseGivesEachKeysLastValue(t *testing.T) {
	for seed := range uint64(12) {
		random, last, db := rand.New(rand.NewPCG(seed, 0)), map[string]string{}, new(state.MemoryDisk).Open()
		var got, want []string
		for raw, err := range (&Scratch{db: db}).Collapse(t.Context(), randomChanges(random, int(seed*seed*60), last)) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, string(raw.Key), string(raw.Value))
		}
		for _, key := range slices.Sorted(maps.Keys(last)) {
			want = append(want, key, last[key])
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d gives\n%.20q, want\n%.20q", seed, got, want)
		}
	}
}

func TestACollapseThatIsCutShortEndsInAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	changes := randomChanges(rand.New(rand.NewPCG(1, 0)), 2000, map[string]string{})
	var last error
	for _, last = range (&Scratch{db: new(state.MemoryDisk).Open()}).Collapse(ctx, changes) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("it ends with %v", last)
	}
}
