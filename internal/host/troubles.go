package host

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// lastingAfter is longer than a change of leader takes, which is no news.
	lastingAfter = 10 * time.Second
	// A trouble that lasts is logged this often.
	reminderInterval = 30 * time.Second
)

// An Attempt is something that an instance keeps trying until it works.
type Attempt struct {
	// Action follows "cannot", and is a metric's label.
	Action string
	// Topic is empty unless the attempt is at one Partition.
	Topic     string
	Partition int32
}

func (a Attempt) String() string {
	if a.Topic == "" {
		return a.Action
	}
	return a.Action + " " + a.Topic + ", partition " + strconv.Itoa(int(a.Partition))
}

// A Trouble is an attempt that has been failing since some time.
type Trouble struct {
	Attempt
	Cause string
	Since time.Time

	warnedAt time.Time
}

func (t Trouble) String() string { return "it cannot " + t.Attempt.String() + ": " + t.Cause }

// Troubles are the failures that are being tried again. Whatever retries notes them here, so
// that each one that lasts is in the log, the metrics and the readiness check alike. Any
// goroutine may use it, and nil keeps nothing.
type Troubles struct {
	log *slog.Logger

	mu   sync.Mutex
	open map[Attempt]*Trouble
}

// NewTroubles returns none.
func NewTroubles(log *slog.Logger) *Troubles {
	return &Troubles{log: log, open: map[Attempt]*Trouble{}}
}

// Note says how an attempt stands that was begun, or last failed, at some time. A nil cause
// ends its trouble.
func (t *Troubles) Note(attempt Attempt, cause error, at time.Time) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch trouble := t.open[attempt]; {
	case cause != nil && trouble == nil:
		t.open[attempt] = &Trouble{Attempt: attempt, Cause: cause.Error(), Since: at}
	case cause != nil:
		trouble.Cause = cause.Error()
	case trouble != nil:
		if !trouble.warnedAt.IsZero() {
			t.log.Info("no longer failing to " + attempt.String())
		}
		delete(t.open, attempt)
	}
}

// Clear forgets them all, as whatever was trying has ended.
func (t *Troubles) Clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.open)
}

// Lasting returns those that have lasted, oldest first, and warns of them now and then.
func (t *Troubles) Lasting(now time.Time) (lasting []Trouble) {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, trouble := range slices.SortedFunc(maps.Values(t.open), compareTroubles) {
		if now.Sub(trouble.Since) < lastingAfter {
			break
		}
		if now.Sub(trouble.warnedAt) >= reminderInterval {
			trouble.warnedAt = now
			t.log.Warn("still trying to "+trouble.Attempt.String(), "for", now.Sub(trouble.Since).Round(time.Second), "error", trouble.Cause)
		}
		lasting = append(lasting, *trouble)
	}
	return lasting
}

func compareTroubles(a, b *Trouble) int {
	return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}
