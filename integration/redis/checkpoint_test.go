//go:build integration

package redis_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const (
	manifestKey = "weir:{app:store:0}"
	keys        = 10_000
)

// A scene has an owner whose checkpoint is a base and a delta.
type scene struct {
	t      *testing.T
	server *testrig.Redis
	url    string
	redis  redis.UniversalClient
	log    *changelog
	owner  *machine
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{t: t, server: testrig.StartRedis(t), log: newChangelog(0)}
	s.url = "redis://" + s.server.Addr()
	s.redis, s.owner = connect(t, s.url), s.machine()
	s.owner.work(keys)
	s.owner.work(500)
	if bases, deltas := s.owner.counts.Bases.Load(), s.owner.counts.Deltas.Load(); bases != 1 || deltas != 1 {
		t.Fatalf("%d bases and %d deltas: %s", bases, deltas, &s.owner.logged)
	}
	return s
}

func (s *scene) machine() *machine { return newMachine(s.t, s.url, s.log) }

func (s *scene) manifest() string { return s.redis.Get(s.t.Context(), manifestKey).Val() }

func (s *scene) layers() []string { return s.redis.Keys(s.t.Context(), manifestKey+":*").Val() }

func (s *scene) base() string {
	_, rest, _ := strings.Cut(s.manifest(), `"id":"`)
	id, _, _ := strings.Cut(rest, `"`)
	return manifestKey + ":" + id
}

func (s *scene) do(args ...any) { check(s.t, s.redis.Do(s.t.Context(), args...).Err()) }

// awaitNoGarbage waits until Redis has just the layers that the manifest lists.
func (s *scene) awaitNoGarbage() {
	testrig.Eventually(s.t, patience, func() error {
		if held, listed := len(s.layers()), strings.Count(s.manifest(), `"id"`); held != listed {
			return fmt.Errorf("%d layers are held, and %d listed", held, listed)
		}
		return nil
	})
}

func TestCheckpointsOnEveryKindOfRedis(t *testing.T) {
	onEveryKind(t, func(t *testing.T, url string) {
		owner := newMachine(t, url, newChangelog(0))
		owner.work(keys)
		for range 7 {
			owner.work(100)
		}
		newMachine(t, url, owner.log).restoreFromRedisAlone()
	})
}

func TestCheckpointsFollowASentinelFailover(t *testing.T) {
	t.Parallel()
	url, master := startSentinel(t)
	owner := newMachine(t, url, newChangelog(0))
	owner.work(keys)
	master.Kill()
	testrig.Eventually(t, patience, func() error {
		owner.work(10)
		return mentions(owner.logged.String(), "work again")
	})
	newMachine(t, url, owner.log).restoreFromRedisAlone()
}

func TestAnyHistoryOfOwnersLeavesAnExactAndTidyCheckpoint(t *testing.T) {
	s := newScene(t)
	owner, all, mostLayers, merged := s.owner, []*machine{s.owner}, 0, false
	for round := range 150 {
		owner.work(1 + s.log.random.IntN(1<<s.log.random.IntN(12)))
		mostLayers, merged = max(mostLayers, strings.Count(s.manifest(), `"id"`)), merged || strings.Contains(s.manifest(), `"tier"`)
		if round%15 == 0 {
			owner = s.machine().restoreFromRedisAlone()
			all = append(all, owner)
		}
		before := s.manifest()
		all[s.log.random.IntN(len(all))].upload()
		if s.manifest() != before && round%15 != 0 {
			t.Fatalf("a former owner changed %s to %s", before, s.manifest())
		}
	}
	var bases, deltas, failures int64
	for _, m := range all {
		bases, deltas, failures = bases+m.counts.Bases.Load(), deltas+m.counts.Deltas.Load(), failures+m.counts.UploadFailures.Load()
	}
	const tiers, perTier = 3, 5 // a fourth tier would take 6×6×6 deltas
	if bases < 2 || bases > 10 || deltas < 140 || failures > 0 || !merged || mostLayers > 1+tiers*perTier {
		t.Errorf("%d bases, %d deltas, %d failures, up to %d layers, merged %v", bases, deltas, failures, mostLayers, merged)
	}
	s.awaitNoGarbage()
	for _, key := range append(s.layers(), manifestKey) {
		if life := s.redis.TTL(t.Context(), key).Val(); life < 6*24*time.Hour {
			t.Errorf("%s lives for %v", key, life)
		}
	}
}

func TestADeltaIsAsSmallAsTheChanges(t *testing.T) {
	s := newScene(t)
	before := s.owner.counts.UploadedBytes.Load()
	s.owner.upload()
	s.owner.work(100)
	if added := s.owner.counts.UploadedBytes.Load() - before; added == 0 || added > before/20 {
		t.Errorf("100 changes took %d bytes, and the store %d", added, before)
	}
}

func TestAStoreThatWasEmptiedIsRestoredEmpty(t *testing.T) {
	s := newScene(t)
	for _, raw := range slices.Clone(s.log.records) {
		raw.Value, raw.Offset = nil, int64(len(s.log.records))
		s.log.records = append(s.log.records, raw)
	}
	s.owner.work(0)
	s.machine().restoreFromRedisAlone()
}

func TestABaseIsExactThoughTheTaskWritesBesideIt(t *testing.T) {
	s := newScene(t)
	s.do("FLUSHALL")
	before := len(s.log.records)
	s.owner.Share = func() float64 { // called between chunks
		s.log.change(200)
		s.owner.catchUp()
		time.Sleep(10 * time.Millisecond)
		return 1
	}
	s.owner.upload()
	if meanwhile := int64(len(s.log.records) - before); meanwhile == 0 || s.machine().restore() != meanwhile {
		t.Errorf("the restore should replay just the %d changes made meanwhile", meanwhile)
	}
	s.owner.Share = func() float64 { return 1 }
	s.owner.upload()
	s.machine().restoreFromRedisAlone()
}

func TestAZombieThatWakesMidUploadChangesNothing(t *testing.T) {
	s := newScene(t)
	zombie, open := s.owner, s.owner.Tail
	var owners string
	zombie.Tail = func(topic *plan.Topic, partition int32, offset int64, arrived func()) checkpoint.Tail {
		next := s.machine()
		next.restore()
		next.work(300)
		owners = s.manifest()
		return open(topic, partition, offset, arrived)
	}
	zombie.work(300)
	if s.manifest() != owners {
		t.Errorf("the zombie changed %s to %s", owners, s.manifest())
	}
	s.awaitNoGarbage()
	s.machine().restoreFromRedisAlone()
}

func TestADamagedCheckpointIsPassedOverAndReplaced(t *testing.T) {
	chunk := func(s *scene, field string) string { return s.redis.HGet(s.t.Context(), s.base(), field).Val() }
	for name, damage := range map[string]func(*scene){
		"a changed byte":    func(s *scene) { s.do("HSET", s.base(), "3", chunk(s, "3")[:99]+"!?"+chunk(s, "3")[101:]) },
		"an empty chunk":    func(s *scene) { s.do("HSET", s.base(), "3", "") },
		"a misplaced chunk": func(s *scene) { s.do("HSET", s.base(), "3", chunk(s, "2")) },
		"a missing chunk":   func(s *scene) { s.do("HDEL", s.base(), "3") },
		"an evicted layer":  func(s *scene) { s.do("DEL", s.base()) },
		"a changed manifest": func(s *scene) {
			s.do("SET", manifestKey, strings.Replace(s.manifest(), `"offset":10500`, `"offset":10400`, 1))
		},
		"a garbled manifest": func(s *scene) { s.do("SET", manifestKey, "\x00?") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			damage(s)
			s.machine().restoreFromChangelogAlone("damaged")
			s.owner.upload()
			s.machine().restoreFromRedisAlone()
		})
	}
}

func TestAnIdleOwnerMendsWhatRedisHasLost(t *testing.T) {
	s := newScene(t)
	for _, lose := range []func(){func() { s.do("DEL", s.base()) }, func() { s.do("FLUSHALL") }, s.server.Restart} {
		lose()
		s.owner.upload()
		s.machine().restoreFromRedisAlone()
	}
}

func TestANewerCheckpointIsRefusedAndLeftAlone(t *testing.T) {
	s := newScene(t)
	s.do("SET", manifestKey, "weir 2 in a layout to come")
	layers := len(s.layers())
	s.machine().restoreFromChangelogAlone("newer release")
	s.owner.work(100)
	check(t, mentions(s.owner.logged.String(), "newer release"))
	if s.manifest() != "weir 2 in a layout to come" || len(s.layers()) != layers {
		t.Errorf("the manifest is now %q, with %d layers of %d", s.manifest(), len(s.layers()), layers)
	}
}

func TestACheckpointOfAnotherChangelogIsNotUsed(t *testing.T) {
	s := newScene(t)
	s.log = newChangelog(1)
	s.log.change(2 * keys)
	next := s.machine()
	next.restoreFromChangelogAlone("deleted and made again")
	next.upload()
	s.owner.upload() // it has been stopped since before the topic was deleted
	s.machine().restoreFromRedisAlone()
	s.awaitNoGarbage()
}

func TestACheckpointOlderThanTheTombstonesIsNeitherUsedNorExtended(t *testing.T) {
	s := newScene(t)
	s.log.change(100)
	s.log.store.Changelog.DeleteRetention = time.Nanosecond
	next := s.machine()
	next.restoreFromChangelogAlone("delete.retention.ms")
	next.upload()
	if next.counts.Bases.Load() != 1 || next.counts.Deltas.Load() != 0 {
		t.Errorf("%d bases and %d deltas", next.counts.Bases.Load(), next.counts.Deltas.Load())
	}
}

func TestAnUnreadableChangelogGivesANewBase(t *testing.T) {
	s := newScene(t)
	s.owner.Tail = func(_ *plan.Topic, _ int32, offset int64, _ func()) checkpoint.Tail {
		return &tail{log: s.log, position: offset, err: errors.New("out of range")}
	}
	s.owner.work(100)
	s.machine().restoreFromRedisAlone()
}

func TestALocalCopyGivesWayOnlyToAMuchNewerCheckpoint(t *testing.T) {
	s := newScene(t)
	former := s.machine().restoreFromRedisAlone()
	s.owner.work(100)
	if replayed := former.restore(); replayed != 100 {
		t.Errorf("%d records were replayed", replayed)
	}
	s.owner.work(300_000)
	former.restoreFromRedisAlone()
}

func TestAStandbyTakesACheckpointThatHasPassedTheEndItNoted(t *testing.T) {
	s := newScene(t)
	noted, _ := s.log.now()
	s.owner.work(100)
	if standby := s.machine(); !standby.Vault.Restore(t.Context(), standby.local(), noted, s.log.now) || standby.restore() != 0 {
		t.Error(&standby.logged)
	}
	s.log.records = s.log.records[:noted.End]
	s.machine().restoreFromChangelogAlone("ahead of its changelog")
}

func TestAFullRedisKeepsItsLastCheckpoint(t *testing.T) {
	s := newScene(t)
	s.do("CONFIG", "SET", "maxmemory", "1")
	s.owner.work(100)
	check(t, mentions(s.owner.logged.String(), "full"))
	if replayed := s.machine().restore(); replayed != 100 || s.owner.counts.UploadFailures.Load() != 1 {
		t.Errorf("%d records replayed, %d failures counted", replayed, s.owner.counts.UploadFailures.Load())
	}
	s.do("CONFIG", "SET", "maxmemory", "0")
	s.owner.upload()
	s.machine().restoreFromRedisAlone()
}

func TestAFrozenRedisIsGivenUp(t *testing.T) {
	s := newScene(t)
	s.server.Process().Freeze()
	s.machine().restoreFromChangelogAlone("")
	s.owner.work(100)
	s.server.Process().Thaw()
	s.owner.upload()
	check(t, mentions(s.owner.logged.String(), "work again"))
	s.machine().restoreFromRedisAlone()
}

func TestAWrongPasswordOrAnUntrustedServerIsLogged(t *testing.T) {
	t.Parallel()
	url, log := startTLS(t), newChangelog(0)
	log.change(10)
	newMachine(t, strings.Replace(url, password, password+"x", 1), log).restoreFromChangelogAlone("WRONGPASS")
	untrusting, _, _ := strings.Cut(url, "?")
	newMachine(t, untrusting, log).restoreFromChangelogAlone("unknown authority")
}

func TestUploadsRestForTheTimeThatIsNotTheirs(t *testing.T) {
	s := newScene(t)
	s.do("FLUSHALL")
	var rests int
	s.owner.Share = func() float64 { rests++; return 0.1 }
	began := time.Now()
	s.owner.upload()
	// Each rest follows at least 5 ms of work, so a busy machine only lengthens it.
	if took := time.Since(began); rests == 0 || took < time.Duration(rests)*50*time.Millisecond {
		t.Errorf("%d rests in %v", rests, took)
	}
}
