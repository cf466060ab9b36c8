package franz

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/host"
)

// A write that has taken this long is worth the cost of franz-go's debug log.
const overdueAfter = time.Second

// A witness learns why a write is taking long. franz-go tries again by itself, and says what
// the broker answered only in its log.
type witness struct {
	next    kgo.Logger // the user's, or nil
	overdue atomic.Bool
	last    atomic.Pointer[obstacle]
}

type obstacle struct {
	attempt host.Attempt
	cause   error
}

// watch lasts for one write.
func (w *witness) watch() (stop func()) {
	timer := time.AfterFunc(overdueAfter, func() { w.overdue.Store(true) })
	return func() {
		timer.Stop()
		w.overdue.Store(false)
		w.last.Store(nil)
	}
}

func (w *witness) Level() kgo.LogLevel {
	switch {
	case w.overdue.Load():
		return kgo.LogLevelDebug
	case w.next != nil:
		return w.next.Level()
	}
	return kgo.LogLevelNone
}

// retried matches a batch in the summary of a response, as in "orders[0{7=>9}, 1{retrying@-1,2(WHY)}]".
var retried = regexp.MustCompile(`([\w.-]+)\[[^\[\]]*?(\d+)\{retrying@[^(]*\((.*?)\)\}`)

func (w *witness) Log(level kgo.LogLevel, message string, pairs ...any) {
	if w.next != nil && w.next.Level() >= level {
		w.next.Log(level, message, pairs...)
	}
	if !w.overdue.Load() || level > kgo.LogLevelWarn && message != "produced" {
		return
	}
	fields := map[string]string{}
	for i := 1; i < len(pairs); i += 2 {
		fields[fmt.Sprint(pairs[i-1])] = fmt.Sprint(pairs[i])
	}
	topic, partition, cause := fields["topic"], fields["partition"], fields["err"]
	if found := retried.FindStringSubmatch(fields["to"]); found != nil {
		topic, partition, cause = found[1], found[2], found[3]
	}
	if cause != "" {
		number, _ := strconv.ParseInt(partition, 10, 32) // there is none with no topic
		w.last.Store(&obstacle{host.Attempt{Action: "write", Topic: topic, Partition: int32(number)}, errors.New(cause)})
	}
}

func (p *producer) Obstacle() (host.Attempt, error) {
	if last := p.witness.last.Load(); last != nil {
		return last.attempt, last.cause
	}
	return host.Attempt{}, nil
}
