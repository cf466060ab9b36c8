package cli

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/printer"
	"github.com/weirstream/weir/internal/wire/letter"
)

const shownRejects = 5

// reportRejects sums up a topic of rejected records, which is about to be lost.
func (l *load) reportRejects(ctx context.Context, topic *plan.Topic, fate string) error {
	if topic == nil {
		return nil
	}
	var count int64
	var shown string
	err := tail.Read(ctx, &l.Settings, tail.Options{Topic: topic.Kafka, UntilEnd: true}, func(records []*kgo.Record) error {
		for _, r := range records {
			count++
			if count <= shownRejects {
				shown += "\n  " + l.describeReject(r)
			}
		}
		return nil
	})
	if count > 0 {
		l.say("%s %s (--topic %s prints all):%s", counted(count, "record"), fate, topic.Name, shown)
	}
	return err
}

func (l *load) describeReject(r *kgo.Record) string {
	value := printer.Value(r.Value)
	if l.script != nil {
		_, value = deadletter.Show(l.graph, rawOf(r))
	}
	text := fmt.Sprintf("%s%.100s", l.origins.take(r.Value), value)
	if reason := headersOf(r)[letter.ReasonHeader]; reason != nil {
		text += fmt.Sprintf(": %s", reason)
	}
	return text
}

// origins know which line of which file each record came from, by a hash of its value. Nil notes nothing.
type origins struct {
	seed  maphash.Seed
	paths []string
	lines []origin
}

type origin struct {
	hash       uint64
	path, line uint32
}

func newOrigins() *origins { return &origins{seed: maphash.MakeSeed()} }

func (o *origins) note(path string, line int, value []byte) {
	if o == nil || value == nil {
		return
	}
	if len(o.paths) == 0 || o.paths[len(o.paths)-1] != path {
		o.paths = append(o.paths, path)
	}
	o.lines = append(o.lines, origin{maphash.Bytes(o.seed, value), uint32(len(o.paths) - 1), uint32(line)})
}

// take returns "file:line: ", or nothing. Of equal rows it takes the last that is left, as that
// one is late if any is.
func (o *origins) take(value []byte) string {
	if o == nil {
		return ""
	}
	hash := maphash.Bytes(o.seed, value)
	for i, found := range slices.Backward(o.lines) {
		if found.hash == hash {
			o.lines = slices.Delete(o.lines, i, i+1)
			return fmt.Sprintf("%s:%d: ", o.paths[found.path], found.line)
		}
	}
	return ""
}
