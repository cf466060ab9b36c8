package ingest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/wire/record"
)

// A batch is committed at whichever of these comes first. The next is filled meanwhile.
const (
	batchBytes   = maxBufferedBytes / 2
	batchRecords = maxBufferedRecords
	batchAge     = 100 * time.Millisecond
)

// A File is one file or stream of a [Load].
type File struct {
	load *Load
	path string
	at   position
	// search is nil once it is known which records are new.
	search *search
	passed int64

	// mu guards the rest, and the load's own state, against the timer.
	mu      sync.Mutex
	timer   *time.Timer
	batch   []*kgo.Record
	bytes   int
	reached position // by the batch's last record
	// sent is the progress of the last commit to begin, or nil.
	sent       *progress
	committing sync.WaitGroup
	// written may be read only while no commit is running.
	written int64
}

// Begin starts a file. The path is absolute, or empty for a stream.
func (l *Load) Begin(path string) *File {
	f := &File{load: l, path: strings.ToValidUTF8(path, "?")} // as JSON keeps it
	if l.options.Afresh {
		l.abandon(func(p *progress) bool { return f.path != "" && p.Path == f.path })
	} else {
		f.search = newSearch(l.unclaimed, f.path)
	}
	return f
}

// AddLine must be given each line that the parser takes, before the records that it makes.
func (f *File) AddLine(line []byte) { f.at.addLine(line) }

// Write copies a record, and waits while too many are uncommitted. Its error may be that of
// an earlier record, and is final.
func (f *File) Write(r feed.Record) error { return f.WriteWith(r, time.Time{}, nil) }

// WriteWith is Write with headers, and with a Kafka timestamp unless that is zero.
func (f *File) WriteWith(r feed.Record, timestamp time.Time, headers []record.Header) error {
	out, topic, err := f.load.inputs.prepare(r)
	if err != nil {
		return err
	}
	out.Timestamp = timestamp
	for _, header := range record.CloneHeaders(headers) {
		out.Headers = append(out.Headers, kgo.RecordHeader(header))
	}
	f.at.addRecord(topic)
	if f.load.options.Afresh && f.at.Records <= kinship {
		f.abandonKin()
	}
	if f.search == nil {
		f.queue(placed{out, f.at})
		return context.Cause(f.load.ctx)
	}
	over := f.search.add(placed{out, f.at})
	if !over {
		return nil
	}
	return f.endSearch()
}

func (f *File) abandonKin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.load.abandon(func(p *progress) bool { return f.at.Records == min(p.Records, kinship) && p.mayFollow(&f.at) })
}

// endSearch claims the progress that was found, and queues the records after it.
func (f *File) endSearch() error {
	s := f.search
	if err := s.refusal(); err != nil {
		return err
	}
	f.search = nil
	if s.found != nil {
		f.mu.Lock()
		f.load.unclaimed = slices.DeleteFunc(f.load.unclaimed, func(p *progress) bool { return p == s.found })
		f.sent, f.reached, f.passed = s.found, s.found.position, s.found.Records
		f.commit()
		f.mu.Unlock()
	}
	for _, held := range s.held {
		f.queue(held)
	}
	return context.Cause(f.load.ctx)
}

func (f *File) queue(next placed) {
	f.load.options.Pace()
	if next.record.Timestamp.IsZero() {
		next.record.Timestamp = time.Now()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.batch) == 0 {
		f.timer = time.AfterFunc(batchAge, f.flush)
	}
	f.batch, f.reached = append(f.batch, next.record), next.at
	f.bytes += len(next.record.Key) + len(next.record.Value)
	for _, header := range next.record.Headers {
		f.bytes += len(header.Key) + len(header.Value)
	}
	if f.bytes >= batchBytes || len(f.batch) >= batchRecords {
		f.commit()
	}
}

func (f *File) flush() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.batch) > 0 {
		f.commit()
	}
}

// commit waits for the commit before, and begins that of the batch. The caller holds mu.
func (f *File) commit() {
	if f.timer != nil {
		f.timer.Stop()
	}
	f.committing.Wait()
	l := f.load
	next := &progress{Version: progressVersion, Producer: l.producerID(), Run: l.run, Path: f.path, position: f.reached, key: newID()}
	if f.sent != nil {
		next.Producer, next.key = f.sent.Producer, f.sent.key
	}
	ch := l.newChange(next.Producer)
	ch.records, ch.from[next.key], ch.to[next.key] = f.batch, f.sent, next
	ch.unsure = f.sent != nil && f.sent.Run != l.run
	f.batch, f.bytes, f.sent = make([]*kgo.Record, 0, len(f.batch)), 0, next
	if l.ctx.Err() != nil { // a later batch must not commit past one that failed
		return
	}
	f.committing.Go(func() {
		if err := l.committer.commit(l.ctx, ch); err != nil {
			l.fail(err)
			return
		}
		f.written += int64(len(ch.records))
	})
}

// End says that the whole file has been written.
func (f *File) End() error {
	if f.search == nil {
		return nil
	}
	return f.endSearch()
}

// Close commits what is queued. It returns how many records it has committed in all, and how
// many it passed over because an earlier load had.
func (f *File) Close() (written, passed int64, err error) {
	f.flush()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.committing.Wait()
	if f.sent != nil {
		f.load.ended = append(f.load.ended, f.sent)
	}
	return f.written, f.passed, context.Cause(f.load.ctx)
}
