package instance_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
)

type lineStream = processor.Stream[string, string]

// onEachKindOfStep puts a call before word count, in a plain step and in an asynchronous one.
func onEachKindOfStep(t *testing.T, test func(a *app, use func(call func() error))) {
	for name, step := range map[string]func(lineStream, func() error) lineStream{
		"plain": func(s lineStream, call func() error) lineStream {
			return processor.MapValues(s, func(_, line string) (string, error) { return line, processor.Retry(call()) })
		},
		"async": func(s lineStream, call func() error) lineStream {
			pending := processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String, MaxPending: 1}
			return processor.Async(s, pending, func(_ context.Context, _, line string) (string, error) { return line, call() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			test(a, func(call func() error) {
				a.define = func(t *processor.Topology) {
					lines := step(input.Read(t), call)
					lines.To(echo)
					processor.Aggregate(words(lines), counts, processor.Sum).To(output)
				}
			})
		})
	}
}

// The first call lasts until the test has seen other work commit, and
// longer than the session timeout.
func TestASlowStepCausesNoReplayOrRebalance(t *testing.T) {
	onEachKindOfStep(t, func(a *app, use func(func() error)) {
		var calls atomic.Int64
		release := make(chan struct{})
		defer close(release)
		use(func() error {
			if calls.Add(1) == 1 {
				select {
				case <-release:
				case <-time.After(patience):
				}
			}
			time.Sleep(30 * time.Millisecond)
			return nil
		})
		a.settings.SessionTimeout, a.settings.Threads = 2*time.Second, 2
		a.send(strings.Split(strings.Repeat("a b,", 59)+"c", ",")...)
		i := a.start()
		a.awaitTopic("echo")
		a.await("results beside the slow call", func() bool { return len(a.read("echo")) > 0 })
		time.Sleep(a.settings.SessionTimeout + time.Second/2)
		release <- struct{}{}
		a.awaitExact()

		if int(calls.Load()) != a.lines {
			a.t.Errorf("%d lines took %d calls", a.lines, calls.Load())
		}
		if n := strings.Count(i.logged(), "msg=assigned"); n != 1 {
			a.t.Errorf("the instance was assigned its tasks %d times", n)
		}
		expectNoPhrase(a.t, i.logged(), "level=WARN")
	})
}

// Package processor has the whole minute, on the test driver's clock.
func TestRecordsWaitOutAnOutage(t *testing.T) {
	onEachKindOfStep(t, func(a *app, use func(func() error)) {
		var refused atomic.Int64
		use(func() error {
			if refused.Add(1) <= 12 {
				return errors.New("the service is down")
			}
			return nil
		})
		a.send(distinct(2000)...)
		expectPhrases(a.t, a.runToEnd(), "the service is down")
		a.expectExact()
		if letters := a.read("dlq"); len(letters) > 0 {
			a.t.Errorf("there are %d dead letters", len(letters))
		}
	})
}
