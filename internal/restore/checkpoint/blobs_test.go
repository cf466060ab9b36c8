package checkpoint

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// begin returns an owner whose checkpoint is a base and some deltas.
func (w *world) begin(deltas int) *machine {
	owner := w.machine()
	owner.work(2 * keys)
	for range deltas {
		owner.work(10)
	}
	if owner.counts.Bases.Load() != 1 || owner.counts.Deltas.Load() != int64(deltas) {
		w.t.Fatalf("%d bases and %d deltas: %s", owner.counts.Bases.Load(), owner.counts.Deltas.Load(), &owner.logged)
	}
	return owner
}

// eachStep runs a function with every step of an upload that makes a base, and of one that
// makes a delta and merges. The function must make that upload.
func eachStep(t *testing.T, test func(w *world, owner *machine, step int)) {
	for name, changes := range map[string]int{"base": keys, "merge": 10} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 0)
			owner := w.begin(fanIn - 1)
			w.change(changes)
			owner.catchUp()
			blobs, records, before := maps.Clone(w.blobs), slices.Clone(w.records), owner.requests
			owner.upload()
			for step := range owner.requests - before {
				w.blobs, w.records, owner.before = maps.Clone(blobs), slices.Clone(records), nil
				test(w, owner, step+1)
			}
		})
	}
}

func TestACrashAtAnyStepLeavesACheckpointAndNoLastingGarbage(t *testing.T) {
	eachStep(t, func(w *world, owner *machine, step int) {
		owner.interrupt(step, func() error { return errKilled })
		owner.upload()
		next := w.machine()
		if replayed := next.restore(); replayed > keys {
			w.t.Fatalf("after step %d, %d records were replayed: %s", step, replayed, &next.logged)
		}
		next.idle()
		w.expectNoGarbage()
		next.restoreWithoutReplay()
	})
}

func TestAZombieThatWakesAtAnyStepCostsAtMostAReplay(t *testing.T) {
	eachStep(t, func(w *world, zombie *machine, step int) {
		owner := w.machine()
		zombie.interrupt(step, func() error {
			owner.restore()
			owner.work(1 + step%2*keys)
			owner.idle()
			return nil
		})
		zombie.upload()
		reader := w.machine()
		reader.restore()
		owner.work(1)
		owner.idle()
		w.expectNoGarbage()
		reader.restoreWithoutReplay()
	})
}

func TestAZombieThatWakesBeforeItsSwapChangesNothing(t *testing.T) {
	w := newWorld(t, 0)
	zombie, owner := w.begin(1), w.machine()
	var owners map[string][]byte
	zombie.interrupt(2, func() error { // the first chunk
		owner.restore()
		owner.work(10)
		owners = maps.Clone(w.blobs)
		return nil
	})
	zombie.work(10)
	if !maps.EqualFunc(w.blobs, owners, slices.Equal) {
		t.Errorf("the zombie has changed %q to %q", slices.Sorted(maps.Keys(owners)), w.names())
	}
}

func TestAnOwnerMendsALostChunkAtItsNextChange(t *testing.T) {
	w := newWorld(t, 0)
	owner := w.begin(1)
	owner.idle()
	delete(w.blobs, w.names()[0]) // a layer's ID sorts before "manifest"
	owner.work(1)
	w.machine().restoreWithoutReplay()
}

func TestAnyHistoryOfOwnersRestoresExactly(t *testing.T) {
	w := newWorld(t, 1)
	machines, reader := []*machine{w.begin(0), w.machine(), w.machine()}, w.machine()
	for range 60 {
		w.random.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })
		first, second, stale, changes := machines[0], machines[1], machines[2], 1+w.random.IntN(1<<w.random.IntN(9))
		second.interrupt(1+w.random.IntN(12), func() error { return errKilled })
		first.interrupt(1+w.random.IntN(8), func() error {
			second.work(changes)
			return nil
		})
		first.work(changes)
		first.before, second.before = nil, nil
		stale.upload()
		reader.restore()
	}
	machines[0].work(1)
	machines[0].idle()
	w.expectNoGarbage()
	reader.restoreWithoutReplay()
}

func TestAnyLostOrDamagedBlobIsPassedOverAndReplaced(t *testing.T) {
	w := newWorld(t, 0)
	w.begin(1).idle()
	whole, names := maps.Clone(w.blobs), w.names()
	for i, name := range names {
		flipped := slices.Clone(whole[name])
		flipped[len(flipped)/2] ^= 1
		for _, blob := range [][]byte{nil, {}, flipped, whole[names[(i+1)%len(names)]]} {
			w.blobs = maps.Clone(whole)
			w.blobs[name] = blob
			if blob == nil {
				delete(w.blobs, name)
			}
			next := w.machine()
			if replayed := next.restore(); replayed != int64(len(w.records)) {
				t.Fatalf("with %s damaged, only %d records were replayed", name, replayed)
			}
			next.idle()
			w.expectNoGarbage()
			next.restoreWithoutReplay()
		}
	}
}

func TestAReaderOutlastsANewBase(t *testing.T) {
	w := newWorld(t, 0)
	owner, reader := w.begin(1), w.machine()
	reader.interrupt(2, func() error {
		owner.work(keys)
		return nil
	})
	if replayed := reader.restore(); replayed != keys || owner.counts.Bases.Load() != 2 {
		t.Errorf("%d records were replayed: %s", replayed, &reader.logged)
	}
}

func TestAnIdleAppMakesNoRequestsAndABusyOneFew(t *testing.T) {
	w := newWorld(t, 0)
	owner := w.begin(0)
	expect := func(want int, do func()) {
		t.Helper()
		before := owner.requests
		do()
		if got := owner.requests - before; got != want {
			t.Errorf("%d requests were made, and not %d", got, want)
		}
	}
	expect(5, func() { owner.work(10) }) // Get, Put of a chunk, List, Get and Put
	expect(3, owner.upload)              // Get, List and Get
	expect(0, owner.idle)

	owner.Vault.thrift.interval = time.Hour
	expect(0, func() { owner.work(10) })
	owner.Vault.thrift.ended = time.Now().Add(-time.Hour)
	expect(5, owner.upload)
}

func TestAStoreThatStandsStillIsDatedAnewBeforeItIsTooOld(t *testing.T) {
	w := newWorld(t, 0)
	owner := w.begin(0)
	owner.idle()
	for _, c := range []struct {
		later     time.Duration
		rewritten bool
	}{{time.Minute, false}, {20 * time.Minute, true}} {
		before, mark := string(w.blobs[w.dir()+"manifest"]), owner.local().Mark()
		mark.AsOf = mark.AsOf.Add(c.later)
		w.check(owner.local().Writer().Close(mark))
		owner.upload()
		if rewritten := string(w.blobs[w.dir()+"manifest"]) != before; rewritten != c.rewritten {
			t.Errorf("%v later, rewritten is %v", c.later, rewritten)
		}
	}
}

func TestAnErasedValueLeavesInTheRoundAfterItsHorizon(t *testing.T) {
	for _, full := range []bool{false, true} {
		w := newWorld(t, 0)
		secret := w.noise()
		w.set("erased", secret)
		owner := w.begin(1)
		w.set("erased", nil)
		owner.work(0)
		owner.idle()
		w.blobs[w.dir()+"ORPHAN.0"] = secret
		w.blobs["checkpoints/app/store/"+strings.Repeat("f", 32)+"/0/FORMER.0"] = secret
		owner.before = func(method string) error {
			if full && method == "Put" {
				return errors.New("it is full")
			}
			return nil
		}
		owner.Vault.thrift.interval, owner.Horizon = time.Hour, time.Now()
		owner.upload()
		if w.holds(secret) {
			t.Errorf("the value is still in %q", w.names())
		}
		if replayed := w.machine().restore(); (replayed > 0) != full {
			t.Errorf("%d records were replayed, with full %v", replayed, full)
		}
	}
}

func TestOnlyTheAppsOwnUnusedCheckpointsAreSwept(t *testing.T) {
	w := newWorld(t, 0)
	w.begin(1)
	id := strings.Repeat("f", 32)
	w.blobs["checkpoints/app/removed/"+id+"/7/manifest"] = nil
	others := []string{"checkpoints/app/notes", "checkpoints/apple/store/" + id + "/0/manifest", "savepoints/app/store/" + id + "/0/manifest"}
	for _, name := range others {
		w.blobs[name] = nil
	}
	w.beginGeneration(2)
	w.machine().upload() // though it has nothing to upload
	if !slices.Equal(w.names(), others) {
		t.Errorf("%q are left", w.names())
	}
}

func TestANewerCheckpointIsLeftAlone(t *testing.T) {
	w := newWorld(t, 0)
	owner := w.begin(1)
	w.blobs[w.dir()+"manifest"] = []byte("weir 2 in a layout to come")
	before := maps.Clone(w.blobs)
	w.machine().restore()
	owner.work(10)
	if !maps.EqualFunc(w.blobs, before, slices.Equal) || !strings.Contains(owner.logged.String(), "newer release") {
		t.Errorf("%q are left: %s", w.names(), &owner.logged)
	}
}

func TestAFailureIsCountedAndTriedAgainThoughTheAppIsIdle(t *testing.T) {
	w := newWorld(t, 0)
	owner := w.begin(0)
	owner.interrupt(1, func() error { return errKilled })
	owner.work(10)
	owner.before = nil
	owner.upload()
	if owner.counts.UploadFailures.Load() != 1 || !strings.Contains(owner.logged.String(), "work again") {
		t.Errorf("%d failures: %s", owner.counts.UploadFailures.Load(), &owner.logged)
	}
	w.machine().restoreWithoutReplay()
}
