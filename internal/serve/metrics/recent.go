package metrics

import (
	"bytes"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
)

const (
	// RecentRecords is how many results, and how many dead letters, are kept to be shown.
	RecentRecords  = 10
	recentBytes    = 2048
	recentInterval = 500 * time.Millisecond
)

// Recent has some of the newest records that were committed, newest first.
type Recent struct{ Results, DeadLetters []Shown }

// A Shown is a record, cut short if it is long.
type Shown struct {
	At         time.Time
	Topic      string // the topology's name for it
	Key, Value []byte
	Reason     string
	// Step is a dead letter's entry.
	Step string `json:",omitempty"`
}

func (m *Meter) keepRecent(g *plan.Graph, epochs []*task.Epoch, now time.Time) {
	var results, letters []Shown
	wantResults := now.Sub(m.lastResults) > recentInterval
	for _, epoch := range epochs {
		if wantResults {
			results = appendNewest(results, epoch, now, func(t *plan.Topic) bool { return t.Role == plan.External && len(t.Writers) > 0 })
		}
		if epoch.Counts.Events[task.Event{Kind: task.Dead}] > 0 {
			letters = appendNewest(letters, epoch, now, func(t *plan.Topic) bool { return t == g.DeadLetters })
		}
	}
	if len(results) > 0 {
		m.lastResults, m.recent.Results = now, topUp(results, m.recent.Results)
	}
	if len(letters) > 0 {
		m.recent.DeadLetters = topUp(letters, m.recent.DeadLetters)
	}
}

func topUp(newer, older []Shown) []Shown {
	return append(newer, older[:min(len(older), RecentRecords-len(newer))]...)
}

func appendNewest(shown []Shown, epoch *task.Epoch, now time.Time, wanted func(*plan.Topic) bool) []Shown {
	cut := func(b []byte) []byte { return bytes.Clone(b[:min(len(b), recentBytes)]) }
	for i := range slices.Backward(epoch.Records) {
		out := &epoch.Records[i]
		if len(shown) == RecentRecords {
			break
		}
		if !wanted(out.Topic) {
			continue
		}
		s := Shown{At: now, Topic: out.Topic.Name, Key: cut(out.Key), Value: cut(out.Value)}
		for _, header := range out.Headers {
			if header.Key == letter.ReasonHeader {
				s.Reason, s.Step = string(cut(header.Value)), letter.Parse(&out.Raw).Step
			}
		}
		shown = append(shown, s)
	}
	return shown
}
