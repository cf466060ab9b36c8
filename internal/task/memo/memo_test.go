package memo

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/host"
)

// A service answers each load after the time that is next in its list, with the load's number.
type service struct {
	Lookup[string, int]
	caches    Caches
	delays    chan time.Duration
	cancelled chan int
}

func newService(delays ...time.Duration) *service {
	s := &service{delays: make(chan time.Duration, len(delays)), cancelled: make(chan int, len(delays))}
	for _, delay := range delays {
		s.delays <- delay
	}
	s.Lookup = Lookup[string, int]{Size: 10, TTL: time.Hour, Load: func(ctx context.Context, _ string) (int, error) {
		delay, number := <-s.delays, len(delays)-len(s.delays)
		if err := host.Real.Sleep(ctx, delay); err != nil {
			s.cancelled <- number
			return 0, err
		}
		return number, nil
	}}
	return s
}

const gaveUp = -1

// ask begins a call, and returns once that is waiting or has its answer.
func (s *service) ask(patience time.Duration) <-chan int {
	answer := make(chan int, 1)
	go func() {
		ctx, cancel := context.WithTimeout(s.caches.Within(context.Background(), host.Real), patience)
		defer cancel()
		number, err := s.Get(ctx, "key")
		if err != nil {
			number = gaveUp
		}
		answer <- number
	}()
	synctest.Wait()
	return answer
}

func expect(t *testing.T, want int, answers ...<-chan int) {
	t.Helper()
	for _, answer := range answers {
		if got := <-answer; got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestMissesShareALoadThatOutlastsTheOneWhoBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(5*time.Second, 0)
		first, second, third := s.ask(time.Second), s.ask(time.Minute), s.ask(time.Minute)
		expect(t, gaveUp, first)
		expect(t, 1, second, third)
		expect(t, 1, s.ask(time.Second))
	})
}

func TestALoadThatHangsDoesNotHoldItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(time.Hour, 0)
		first, second := s.ask(time.Second), s.ask(time.Minute)
		expect(t, gaveUp, first)
		expect(t, 2, s.ask(time.Second))
		if len(s.cancelled) > 0 {
			t.Error("the first load was cancelled while a call waited for it")
		}
		expect(t, gaveUp, second)
		expect(t, 1, s.cancelled)
	})
}

func TestAnOvertakenLoadLeavesTheNewerValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(5*time.Second, 0)
		first, second := s.ask(time.Second), s.ask(time.Minute)
		expect(t, gaveUp, first)
		expect(t, 2, s.ask(time.Second))
		expect(t, 1, second)
		expect(t, 2, s.ask(time.Second))
	})
}

func TestEmptyForgetsValuesAndLoadsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(0, time.Second, 0)
		expect(t, 1, s.ask(time.Minute))
		s.caches.Empty()
		waiting := s.ask(time.Minute)
		s.caches.Empty()
		expect(t, 2, waiting)
		expect(t, 3, s.ask(time.Minute))
	})
}

func TestTheCacheLoadsWhatAPlainListWould(t *testing.T) {
	type kept struct {
		key float64
		at  time.Time
	}
	errOdd := errors.New("the key is refused")
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(30) {
			var (
				caches Caches
				loaded bool
				model  []kept // the last that was used is last
			)
			random := rand.New(rand.NewPCG(seed, 0))
			l := &Lookup[float64, int]{Size: 1 + random.IntN(5), TTL: 10 * time.Second, Load: func(_ context.Context, key float64) (int, error) {
				loaded = true
				if key == 0 {
					return 0, errOdd
				}
				return 1, nil
			}}
			for range 200 {
				time.Sleep(time.Duration(random.IntN(3)) * time.Second)
				key := []float64{0, 1, 2, 3, 4, 5, 6, math.NaN()}[random.IntN(8)]
				entry, hit := kept{key, time.Now()}, false
				if i := slices.IndexFunc(model, func(k kept) bool { return k.key == key }); i >= 0 {
					if hit = time.Since(model[i].at) < l.TTL; hit {
						entry = model[i]
					}
					model = slices.Delete(model, i, i+1)
				}
				if key > 0 {
					model = append(model[max(0, len(model)+1-l.Size):], entry)
				}
				loaded = false
				_, err := l.Get(caches.Within(t.Context(), host.Real), key)
				c := l.cacheIn(scope{&caches, host.Real})
				if loaded == hit || errors.Is(err, errOdd) != (key == 0) || len(c.entries) != len(model) || len(c.flights) > 0 {
					t.Fatalf("seed %d, key %v: loaded is %t, with %v and %d entries; the list is %v", seed, key, loaded, err, len(c.entries), model)
				}
			}
		}
	})
}
