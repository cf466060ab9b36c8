package members

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/state"
)

func TestSetsAgreeWithMaps(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		onDisk, err := new(state.MemoryDisk).Open().Copy("sets", 0)
		if err != nil {
			t.Fatal(err)
		}
		store := state.NewStore(onDisk, &state.Owner{Fail: func(err error) { t.Fatal(err) }})
		g, models := Open(store), map[string]map[string]string{}
		const steps = 1500
		for step := range steps {
			group, number := strings.Repeat("\x00", random.IntN(2)), random.IntN(2)
			name := fmt.Sprint(group, number)
			if models[name] == nil {
				models[name] = map[string]string{}
			}
			g.Load([]byte(group))
			change(t, random, &g.Sets[number], models[name], step < steps/2)
			g.Save()
			if random.IntN(20) == 0 {
				evict(t, store)
			}
			g.Load([]byte(group))
			compare(t, &g.Sets[number], models[name], fmt.Sprint(random.IntN(200)))
		}
	}
}

// change takes most often from the ends, which moves the floor and the ceiling.
func change(t *testing.T, random *rand.Rand, set *Set, model map[string]string, grows bool) {
	key, keys := fmt.Sprint(random.IntN(200)), slices.Sorted(maps.Keys(model))
	if len(keys) > 0 && (random.IntN(4) == 0) == grows {
		key = []string{keys[0], keys[len(keys)-1]}[random.IntN(2)]
	}
	value := strings.Repeat("v", random.IntN(3*headBytes)>>random.IntN(10))
	want, had := model[key]
	got, found := set.Get([]byte(key))
	switch {
	case found != had || string(got) != want:
		t.Fatalf("%s has %q (%v), want %q (%v)", key, got, found, want, had)
	case !had:
		set.Add([]byte(key), []byte(value))
		model[key] = value
	case random.IntN(4) == 0:
		set.Replace([]byte(key), []byte(value))
		model[key] = value
	default:
		set.Remove([]byte(key))
		delete(model, key)
	}
}

func evict(t *testing.T, store *state.Store) {
	if err := store.Prepare(); err != nil {
		t.Fatal(err)
	}
	store.Save(func(key string, change []byte) {
		if isHead(key) && len(change) > 3*headBytes {
			t.Fatalf("a head has %d bytes", len(change))
		}
	})
	if err := store.WriteBack(state.Mark{}); err != nil {
		t.Fatal(err)
	}
	store.Evict(1)
}

func compare(t *testing.T, set *Set, model map[string]string, from string) {
	keys := slices.Sorted(maps.Keys(model))
	if set.Len() != int64(len(keys)) || len(keys) > 0 && string(set.Last()) != keys[len(keys)-1] {
		t.Fatalf("the set has %d members, and should have %q", set.Len(), keys)
	}
	var got []string
	for key, value := range set.From([]byte(from)) {
		got = append(got, string(key))
		if string(value) != model[string(key)] {
			t.Fatalf("%s has %q", key, value)
		}
	}
	if at, _ := slices.BinarySearch(keys, from); !slices.Equal(got, keys[at:]) {
		t.Fatalf("from %s come %q, want %q", from, got, keys[at:])
	}
}
