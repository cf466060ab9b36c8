package task

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A broker refuses a whole batch for one record, and by then nothing says which step wrote it.
// So a record is held to its topic's limits as it is written, and fails its own step. What the
// broker refuses all the same, by its own clock or a rule that no config shows, is picked out
// by the producer. That commit fails, and the record fails its step when the work is done again.

// refusalLifetime is time enough for that, and lets an equal record through once the rule has gone.
const refusalLifetime = time.Minute

// refusals are the records that a broker has refused of late.
type refusals struct{ atomic.Pointer[refused] }

type refused struct {
	causes map[fingerprint]error
	until  int64
}

type fingerprint struct {
	topic *plan.Topic
	size  int
	sum   [16]byte
}

func (env *Env) fingerprint(topic *plan.Topic, r *record.Raw) fingerprint {
	f, h := fingerprint{topic: topic, size: r.Size()}, fnv.New128a()
	if !env.Policy.StampInputTime { // which has changed the time since
		_, _ = h.Write(binary.AppendVarint(nil, r.Time))
	}
	_, _ = h.Write(fmt.Appendf(nil, "%t %t %d", r.Key == nil, r.Value == nil, len(r.Key)))
	_, _ = h.Write(r.Key)
	_, _ = h.Write(r.Value)
	h.Sum(f.sum[:0])
	return f
}

// Refuse has a record fail its step, from now on. Only one goroutine may call it.
func (env *Env) Refuse(out *plan.Out, cause error, now time.Time) {
	next := &refused{map[fingerprint]error{env.fingerprint(out.Topic, &out.Raw): cause}, now.Add(refusalLifetime).UnixMilli()}
	if last := env.refusals.Load(); last != nil && now.UnixMilli() < last.until {
		maps.Copy(next.causes, last.causes)
	}
	env.refusals.Store(next)
}

// check returns why a topic would not take a record of some size.
func (t *Task) check(topic *plan.Topic, r *record.Raw, size int) error {
	switch {
	case size > topic.MaxRecordBytes:
		return fmt.Errorf("a record of %d bytes is too large for %s, whose max.message.bytes is %d: raise that, or write less", size, topic.Kafka, topic.MaxRecordBytes)
	case topic.Role != plan.External:
		return nil
	case topic.Compacted && r.Key == nil:
		return fmt.Errorf("a record with a null key cannot go to %s, which is compacted: give it a key", topic.Kafka)
	case r.Time == record.NoTime:
	case topic.MaxAhead > 0 && r.Time-t.clock.now > topic.MaxAhead:
		return misstamped(topic, r, "ahead", "after", topic.MaxAhead)
	case topic.MaxBehind > 0 && t.clock.now-r.Time > topic.MaxBehind:
		return misstamped(topic, r, "back", "before", topic.MaxBehind)
	}
	if last := t.env.refusals.Load(); last != nil && t.clock.now < last.until {
		if cause := last.causes[t.env.fingerprint(topic, r)]; cause != nil {
			return fmt.Errorf("the broker refuses the record for %s: %w", topic.Kafka, cause)
		}
	}
	return nil
}

func misstamped(topic *plan.Topic, r *record.Raw, how, side string, limit int64) error {
	return fmt.Errorf("the timestamp %s is too far %s for %s, whose message.timestamp.%s.max.ms is %d: raise that, or write without StampEventTime",
		time.UnixMilli(r.Time).UTC().Format(time.RFC3339), how, topic.Kafka, side, limit)
}
