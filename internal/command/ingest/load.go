package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/names"
)

// A Load writes each record of its files once, however often it is cut short and run again.
//
// A batch of records is one transaction with its file's progress, in a compacted topic. The
// progress of all the files is deleted together once the last has ended, so a load of files
// that have none is a new one.
//
// A file is known by its text as far as it was loaded, and not by a hash of the whole, which
// a stream does not have and a file that grows does not keep. It is always parsed from its
// start, as a parser may have state; see [search] for which records are then passed over.
//
// A batch stays in memory until it is committed. So a transaction is never open while the
// load waits for input or for its rate, and one that fails can be sent again. Whoever goes on
// with a file takes its transactional ID, and then checks that the progress is as it was:
// of two loads of one file, one stops.
//
// A Load is for one goroutine, and one [File] at a time.
type Load struct {
	options   LoadOptions
	inputs    *inputs
	committer *committer
	// ctx ends at the first failure, which is its cause.
	ctx  context.Context
	fail context.CancelCauseFunc
	run  string

	// unclaimed has the progress of earlier loads that no file of this one has gone on from.
	unclaimed []*progress
	// abandoned has the keys of progress that the next commit is to delete.
	abandoned []string
	// ended has the progress of this load's files, in order.
	ended []*progress
}

// LoadOptions configure a [Load].
type LoadOptions struct {
	// Afresh loads each file from its start, and abandons the unfinished loads of it.
	Afresh bool
	// Pace is called before each record that is to be written.
	Pace func()
	// OnFailure hears of a failure at once, even while no record is being written.
	OnFailure func(error)
}

// noteBytes is the most that a file's progress is expected to take.
const noteBytes = 8 << 10

// OpenLoad binds the graph, and creates the topics that are missing. Once ctx has ended, the
// load has a few more seconds to commit what it was given.
func OpenLoad(ctx context.Context, settings *config.Settings, graph *plan.Graph, options LoadOptions) (*Load, error) {
	topic := &plan.Topic{Kafka: settings.Topic(names.LoadProgress), Partitions: 1}
	in, admin, err := openInputs(ctx, settings, graph, kafka.NotesNeed(topic, noteBytes))
	if err != nil {
		return nil, err
	}
	l := &Load{options: options, inputs: in, run: newID()}
	l.committer = &committer{settings: settings, admin: admin, inputs: in, topic: topic}
	if err := l.findUnfinished(ctx); err != nil {
		admin.Close()
		return nil, err
	}
	l.ctx, l.fail = outlast(ctx)
	context.AfterFunc(l.ctx, func() { options.OnFailure(context.Cause(l.ctx)) })
	return l, nil
}

func newID() string { return strings.ToLower(rand.Text()) }

func (l *Load) findUnfinished(ctx context.Context) error {
	c := l.committer
	stored, err := kafka.Retry(ctx, c.admin, "read "+c.topic.Kafka, func() (map[string]*progress, error) {
		return readProgress(ctx, c.settings, c.topic.Kafka)
	})
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if slices.ContainsFunc(stored[key].Topics, l.isInput) {
			l.unclaimed = append(l.unclaimed, stored[key])
		}
	}
	return err
}

func (l *Load) isInput(id topicID) bool {
	for _, in := range l.inputs.byName {
		if in.ID == id {
			return true
		}
	}
	return false
}

// producerID has the prefix that the app may write with. Instances leave it alone, as its
// transactions touch none of their internal topics.
func (l *Load) producerID() string { return l.committer.settings.AppID + "-load." + l.run }

func (l *Load) abandon(related func(*progress) bool) {
	for _, p := range l.unclaimed {
		if related(p) {
			l.abandoned = append(l.abandoned, p.key)
		}
	}
	l.unclaimed = slices.DeleteFunc(l.unclaimed, related)
}

// newChange returns one that deletes what has been abandoned.
func (l *Load) newChange(producer string) change {
	ch := change{producer: producer, from: map[string]*progress{}, to: map[string]*progress{}}
	for _, key := range l.abandoned {
		ch.to[key] = nil
	}
	l.abandoned = nil
	return ch
}

// Finish ends the load, after which the same files make a new one.
func (l *Load) Finish() error {
	ch := l.newChange(l.producerID())
	for _, p := range l.ended {
		ch.from[p.key], ch.to[p.key] = p, nil
		// The producer of the last file has kept others from that one alone.
		ch.producer, ch.unsure = p.Producer, len(l.ended) > 1
	}
	if len(ch.to) == 0 {
		return nil
	}
	if err := l.committer.commit(l.ctx, ch); err != nil {
		return fmt.Errorf("every record is loaded, but the load could not be marked as finished: %w", cmp.Or(context.Cause(l.ctx), err))
	}
	return nil
}

// Close releases the load. Its last [File] must have been closed.
func (l *Load) Close() {
	l.fail(nil)
	l.committer.closeProducer()
	l.committer.admin.Close()
}
