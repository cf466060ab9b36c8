package bench

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
)

// An observer times the results. Instances stamp each with the time of the oldest input
// that was committed with it, and that is the input's scheduled time.
type observer struct {
	mu        sync.Mutex
	latencies *hdrhistogram.Histogram // nil outside the steady phase
	killed    time.Time
	// resumed is the first result of input sent after the kill, and heard the first of any.
	resumed, heard time.Time
}

func (o *observer) follow(ctx context.Context, settings *config.Settings, topic string) error {
	return tail.Read(ctx, settings, tail.Options{Topic: topic}, func(records []*kgo.Record) error {
		now := time.Now()
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, r := range records {
			if o.latencies != nil {
				_ = o.latencies.RecordValue(min(max(now.Sub(r.Timestamp), 0), time.Hour).Microseconds()) // it is in range
			}
			if o.resumed.IsZero() && !o.killed.IsZero() && now.Sub(o.killed) > inFlight {
				o.heard = cmp.Or(o.heard, now)
				if r.Timestamp.After(o.killed.Add(-inFlight)) {
					o.resumed = now
				}
			}
		}
		return nil
	})
}

// What was committed before a kill reaches the observer within this long.
const inFlight = 50 * time.Millisecond

func (o *observer) beginSteady() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latencies = hdrhistogram.New(1, time.Hour.Microseconds(), 3)
}

func (o *observer) endSteady() *Latency {
	o.mu.Lock()
	defer o.mu.Unlock()
	h := o.latencies
	o.latencies = nil
	if h.TotalCount() == 0 {
		return nil
	}
	at := func(percent float64) float64 { return float64(h.ValueAtQuantile(percent)/100) / 10 }
	return &Latency{h.TotalCount(), at(50), at(90), at(99), at(99.9)}
}

func (o *observer) noteKill(at time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.killed = at
}

// outage falls back on any result, since all that one long commit causes has its oldest stamp.
func (o *observer) outage() *float64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.heard.IsZero() {
		return nil
	}
	return new(milliseconds(cmp.Or(o.resumed, o.heard).Sub(o.killed)))
}
