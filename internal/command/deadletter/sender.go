package deadletter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

const (
	// A transaction that a crash leaves open holds up later letters for this long.
	transactionTimeout = 20 * time.Second
	batchBytes         = 8 << 20
)

// A sender is the one writer of an app's progress, and has a batch.
type sender struct {
	*box
	producer kafka.Producer

	shown   []Letter
	note    note
	records []plan.Out
	bytes   int
}

// takeOver fences any other sender, and ends its transaction, before it reads the progress.
func (b *box) takeOver(ctx context.Context) (*sender, error) {
	topic := progressTopic(b.graph)
	if err := kafka.Ensure(ctx, b.cluster, b.graph.App, progressNeed(topic)); err != nil {
		return nil, err
	}
	options := kafka.ProducerOptions{
		Topics: append(b.graph.TopicsWhere(kafka.Exists), topic),
		// Not "<app>-…", which instances would take for a former member's and abort.
		TransactionalID: b.graph.App.ID + ".resend", TransactionTimeout: transactionTimeout,
	}
	producer, err := kafka.Retry(ctx, b.cluster, "start a producer", func() (kafka.Producer, error) { return b.cluster.Producer(ctx, options) })
	if err != nil {
		return nil, fmt.Errorf("transactional ID %s: %w", options.TransactionalID, err)
	}
	if b.progress, err = readProgress(ctx, b.cluster, b.graph, b.manifest.Manifest); err != nil {
		producer.Close()
		return nil, err
	}
	return &sender{box: b, producer: producer}, nil
}

func (s *sender) close() { s.producer.Close() }

// pass shows a letter that stays as it is.
func (s *sender) pass(h *held) {
	s.shown, s.bytes = append(s.shown, h.shown()), s.bytes+h.Size()
}

// settle gives a letter its last state, and sends a record if there is one.
func (s *sender) settle(h *held, state State, back *plan.Out) {
	h.state = state
	s.pass(h)
	s.note.add(h.at, state)
	if back != nil {
		s.records = append(s.records, *back)
	}
}

func (s *sender) full() bool { return len(s.shown) >= batchSize || s.bytes >= batchBytes }

func (s *sender) commit(ctx context.Context, show func([]Letter) error) error {
	if len(s.note.Runs) > 0 {
		if err := s.write(ctx, append(s.records, s.progress.record(&s.note, s.graph.App.Generation))); err != nil {
			return err
		}
	}
	shown := s.shown
	*s = sender{box: s.box, producer: s.producer}
	return show(shown)
}

var errMoved = errors.New("the app's state has been moved or replayed meanwhile")

// checkUnmoved keeps letters out of a topic that is about to be left behind. It comes while they are
// in an open transaction, which a move that begins later will see.
func (s *sender) checkUnmoved(ctx context.Context) error {
	latest, err := manifest.Read(ctx, s.cluster, s.graph.App)
	if err == nil && (latest.Manifest == nil || latest.Generation != s.manifest.Generation || latest.Reserved != s.manifest.Reserved) {
		return errMoved
	}
	return err
}

func (s *sender) write(ctx context.Context, records []plan.Out) error {
	err := s.producer.Begin()
	if err == nil {
		err = s.producer.Write(ctx, [][]plan.Out{records})
	}
	if err == nil {
		err = s.checkUnmoved(ctx)
	}
	if err == nil {
		err = s.producer.Commit(ctx)
	}
	if err == nil {
		return nil
	}
	tidying, cancel := s.cluster.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	s.producer.Abort(tidying)
	if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) {
		return fmt.Errorf("another resend or discard has taken over; run this one again after it, and no letter will go twice: %w", err)
	}
	return fmt.Errorf("it was cut short: run it again, and no letter will go twice: %w", err)
}
