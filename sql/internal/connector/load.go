package connector

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/file"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Record is one that a file has given. Its bytes are good until the next. A nil Value is a tombstone.
type Record struct {
	feed.Record
	// Time is zero unless the row has given one.
	Time    time.Time
	Headers []record.Header
	// Line is where the row begins in its file.
	Line int
}

const (
	// deletedColumn is true in a file's row that deletes. Debezium's flattened events have it too.
	deletedColumn = "__deleted"
	// shownRows is how many bad rows a report describes.
	shownRows = 5
)

// Load is [feed.Read] for a table: it turns a file into records for the table's topic, which must
// be bound. The file is JSON Lines, or CSV with a header. Where the table's format is JSON, each
// line is a record's value as it stands, even one that the table cannot read. Other rows are
// encoded, and left out and reported if they cannot be.
func (t *Table) Load(ctx context.Context, topic *plan.Topic, source feed.Source, emit func(Record)) (feed.Report, error) {
	if err := t.checkKeyKeepsOrder(); err != nil {
		return feed.Report{}, err
	}
	decoded, err := source.Text()
	if err != nil {
		return feed.Report{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l, text := newLoader(t, topic, emit, stop), bufio.NewReaderSize(decoded, 64<<10)
	isJSON := isNamedJSON(source.Name) || file.IsJSON(text)
	if !isJSON || !t.value.isJSON() {
		err = t.value.CanWrite()
	}
	if err == nil && t.key != nil {
		err = t.key.CanWrite()
	}
	if err != nil {
		return feed.Report{}, fmt.Errorf("the table %q cannot be loaded: %w", t.Name.Name, err)
	}
	rows := io.Reader(text)
	if isJSON {
		rows = file.AsLines(text)
	}
	text = bufio.NewReaderSize(rows, text.Size())
	switch {
	case t.takesAsItStands(source.Name, text):
		return l.loadLines(ctx, source, text, l.sendText)
	case !isJSON:
		return l.loadCSV(ctx, source, text)
	}
	take, err := l.lineTaker()
	if err != nil {
		return feed.Report{}, err
	}
	return l.loadLines(ctx, source, text, take)
}

func (l *loader) loadLines(ctx context.Context, source feed.Source, text io.Reader, take func(line []byte) error) (feed.Report, error) {
	onLine := source.OnLine
	source.Reader, source.Encoding, source.OnLine = text, "", func(line []byte) {
		l.line++
		if onLine != nil {
			onLine(line)
		}
	}
	return feed.Read(ctx, source, func(f *feed.File, _ func(feed.Record)) error {
		return f.Lines(func(line []byte) error { return l.blame(take(line)) })
	}, nil)
}

// isNamedJSON lets a file begin with a bad line.
func isNamedJSON(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".gz")
	return strings.HasSuffix(name, "json") || strings.HasSuffix(name, ".jsonl")
}

// A loader turns one file into records.
type loader struct {
	*encoder
	topic string
	emit  func(Record)
	stop  context.CancelCauseFunc
	line  int

	// rowType has the table's columns with no constraints, which are for its reader to check, and
	// then maybe the deletedColumn. Optional has those that are used only if a file has them.
	rowType  *types.Type
	optional []int
	row      []types.Value
}

func newLoader(t *Table, topic *plan.Topic, emit func(Record), stop context.CancelCauseFunc) *loader {
	l := &loader{encoder: newEncoder(t, topic.Kafka, func(*metadatum) bool { return true }), topic: topic.Name, emit: emit, stop: stop}
	var fields []types.Field
	for i, c := range t.Columns {
		fields = append(fields, types.Field{Name: c.Name, Type: c.Type})
		if c.Metadata == timestampKey || c.Metadata == headersKey {
			l.optional = append(l.optional, i)
		}
	}
	if t.Changes() && !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Name == deletedColumn }) {
		l.optional, fields = append(l.optional, len(fields)), append(fields, types.Field{Name: deletedColumn, Type: types.BooleanType})
	}
	l.rowType, l.row = types.RowOf(fields...), make([]types.Value, len(fields))
	format.SetNull(l.row)
	return l
}

// blame ends the load at an error that is not the row's own, as when the registry is away.
func (l *loader) blame(err error) error {
	if err != nil && errors.As(err, new(retryable.Error)) {
		l.stop(err)
	}
	return err
}

func (l *loader) deletes() bool {
	return len(l.row) > len(l.table.Columns) && l.row[len(l.row)-1].IsTrue()
}

// sendRow encodes the row in hand.
func (l *loader) sendRow() error {
	if l.deletes() {
		return l.sendChange(l.row, nil)
	}
	return l.sendChange(nil, l.row)
}

func (l *loader) sendChange(before, after []types.Value) error {
	raw, err := l.encode(before, after)
	if err == nil {
		l.send(raw)
	}
	return err
}

func (l *loader) send(raw *record.Raw) {
	r := Record{Record: feed.Record{Topic: l.topic, Key: raw.Key, Value: raw.Value}, Headers: raw.Headers, Line: l.line}
	if raw.Time != record.NoTime {
		r.Time = time.UnixMilli(raw.Time)
	}
	if l.table.isBag() && l.table.key == nil { // any change may be to any row, so they all keep one order
		r.Key = []byte(l.topic)
	}
	l.emit(r)
}

func (l *loader) loadCSV(ctx context.Context, source feed.Source, text io.Reader) (report feed.Report, _ error) {
	optional := slices.Concat(l.optional, l.table.columnsWhere(func(c Column) bool { return c.Metadata != "" }))
	slices.Sort(optional)
	rows, err := file.NewCSV(text, l.rowType, slices.Compact(optional), l.table.Zone)
	if err != nil {
		return report, fmt.Errorf("%s: %w", source.Name, err)
	}
	var packed []byte
	for ctx.Err() == nil {
		err := rows.Read(l.row)
		l.line = rows.Line()
		switch bad, isBad := errors.AsType[*file.RowError](err); {
		case isBad:
			l.line, err = bad.Line, bad.Err
		case errors.Is(err, io.EOF) && report.Good == 0 && report.Bad > 0:
			return report, fmt.Errorf("%s has no usable row: %w", source.Name, report.Problems[0])
		case errors.Is(err, io.EOF):
			return report, nil
		case err != nil:
			return report, fmt.Errorf("%s: %w", source.Name, err)
		default:
			if source.OnLine != nil { // a load knows its file by these
				packed = l.rowType.Layout.Append(packed[:0], l.row)
				source.OnLine(packed)
			}
			err = l.blame(l.sendRow())
		}
		if err == nil {
			report.Good++
			continue
		}
		report.Bad++
		if len(report.Problems) < shownRows {
			report.Problems = append(report.Problems, fmt.Errorf("%s:%d: %w", source.Name, l.line, err))
		}
	}
	return report, fmt.Errorf("%s: %w", source.Name, context.Cause(ctx))
}
