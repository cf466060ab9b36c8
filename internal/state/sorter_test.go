package state

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestASorterGivesEachKeysLastChangeInAnyNumberOfPasses(t *testing.T) {
	const deletion = "deleted"
	for seed := range uint64(60) {
		random, last, db := rand.New(rand.NewPCG(seed, 0)), map[string]string{}, new(MemoryDisk).Open()
		s := db.Sorter(1 << random.IntN(20))
		s.mostRuns = 2 + random.IntN(4)
		for i := range int(seed * 10) {
			key := strings.TrimPrefix(strconv.Itoa(random.IntN(1+int(seed*3))), "0")
			last[key] = strings.Repeat(strconv.Itoa(i), random.IntN(3)*random.IntN(300))
			value := []byte(last[key])
			if random.IntN(4) == 0 {
				last[key], value = deletion, nil
			}
			if err := s.Add([]byte(key), value); err != nil {
				t.Fatal(err)
			}
		}
		var got, want []string
		for key, value := range s.Sorted() {
			if value == nil {
				value = []byte(deletion)
			}
			got = append(got, string(key), string(value))
		}
		for _, key := range slices.Sorted(maps.Keys(last)) {
			want = append(want, key, last[key])
		}
		if s.Err() != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d gives %v and\n%.20q, want\n%.20q", seed, s.Err(), got, want)
		}
		s.Close()
		if left, _ := db.fs.List(db.staging); len(left) > 0 {
			t.Fatalf("seed %d leaves %q", seed, left)
		}
	}
}

func TestASorterReportsEachFailureOfItsDisk(t *testing.T) {
	for _, failing := range []errorfs.OpKind{errorfs.OpCreate, errorfs.OpFileWrite, errorfs.OpFileReadAt} {
		db := new(MemoryDisk).Open()
		db.fs = errorfs.Wrap(db.fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == failing {
				return errorfs.ErrInjected
			}
			return nil
		}))
		s := db.Sorter(100)
		for i := range 50 {
			_ = s.Add([]byte(strconv.Itoa(i)), []byte("value")) // Err says it again
		}
		for key := range s.Sorted() {
			t.Errorf("%v: it gives %s, though keys are missing", failing, key)
		}
		if err := s.Err(); !errors.Is(err, errorfs.ErrInjected) || !errors.As(err, new(DiskError)) {
			t.Errorf("%v: it ends with %v", failing, err)
		}
		s.Close()
	}
}
