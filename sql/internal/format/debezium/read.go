package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/schemas/cdc"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

var errNoEnvelope = errors.New(`the record is not a change event, with "op" and "after": ` +
	"if the connector flattens events with ExtractNewRecordState, take that transform out, or use a format of plain rows")

var operations = map[string]format.Op{
	`"r"`: format.Insert, `"c"`: format.Insert, `"u"`: format.Update, `"d"`: format.Delete, `"t"`: format.Truncate, `"m"`: format.Nothing,
}

// An envelope has the parts of an event, as JSON. Those that it lacks are empty.
type envelope struct {
	op, before, after, source, millis string
	members                           int
}

func (e *envelope) add(name, value string) {
	e.members++
	switch name {
	case "op":
		e.op = value
	case "before":
		e.before = value
	case "after":
		e.after = value
	case "source":
		e.source = value
	case "ts_ms":
		e.millis = value
	}
}

func isObject(raw string) bool { return strings.HasPrefix(raw, "{") }

func (e *envelope) operation() (format.Op, error) {
	op, known := operations[e.op]
	switch {
	case e.members == 1 && e.millis != "": // a heartbeat
		return format.Nothing, nil
	case e.op == "", e.before == "" && e.after == "" && !isObject(e.source): // a flattened row may have a column that is called op
		return op, errNoEnvelope
	case !known:
		return op, fmt.Errorf("the event's op is %.20s, and Debezium has only r, c, u, d, t and m", e.op)
	case (op == format.Insert || op == format.Update) && !isObject(e.after):
		return op, fmt.Errorf(`the event of op %s has no row in "after"`, e.op)
	}
	return op, nil
}

// maxSchemas bounds those that a reader has planned for.
const maxSchemas = 64

type reader struct {
	*changelog
	open     func([]byte) (event, error)
	paths    []format.Path
	metadata []int
	// long has the columns that may have a placeholder and are on a path, with those paths' indexes.
	long    map[string][]int
	readers map[*cdc.Schema]*rowReaders

	change        format.Change
	before, after []types.Value
}

// rowReaders are for one schema. Only after is checked for NULLs.
type rowReaders struct {
	before, after, partial format.Reader
	// eachBefore has a reader for each path.
	eachBefore []format.Reader
}

func (c *changelog) NewChangeReader(paths []format.Path, metadata []int) format.ChangeReader {
	r := &reader{
		changelog: c, open: c.newOpener(), paths: paths, metadata: metadata, long: map[string][]int{}, readers: map[*cdc.Schema]*rowReaders{},
		before: make([]types.Value, len(paths)), after: make([]types.Value, len(paths)),
	}
	for i, path := range paths {
		if f := c.row.Fields[path[0]]; f.Type.IsText() || f.Type.IsBytes() || f.Type.IsComposite() {
			r.long[f.Name] = append(r.long[f.Name], i)
		}
	}
	return r
}

func (r *reader) readersFor(schema *cdc.Schema) *rowReaders {
	if known := r.readers[schema]; known != nil {
		return known
	}
	if len(r.readers) == maxSchemas {
		clear(r.readers)
	}
	of := func(side string, unchecked bool, paths ...format.Path) format.Reader {
		o := r.options
		o.Dialect, o.Unchecked = dialect{schema.Field(side)}, unchecked
		return o.Of(r.row).NewReader(paths)
	}
	rows := &rowReaders{before: of("before", true, r.paths...), after: of("after", false, r.paths...), partial: of("after", true, r.paths...)}
	for _, path := range r.paths {
		rows.eachBefore = append(rows.eachBefore, of("before", true, path))
	}
	r.readers[schema] = rows
	return rows
}

func (r *reader) Read(src []byte) (*format.Change, error) {
	r.change = format.Change{Metadata: r.change.Metadata[:0]}
	opened, err := r.open(src)
	if err != nil {
		return nil, err
	}
	payload := strings.TrimSpace(types.Borrow(opened.payload))
	if payload == "" || payload == "null" { // a tombstone, as old converters wrap it
		return &r.change, nil
	}
	var e envelope
	if err := scan.Object(payload, e.add); err != nil {
		return nil, err
	}
	r.change.Op, err = e.operation()
	if err == nil && r.change.Op != format.Nothing {
		err = r.readMetadata(&e, types.Borrow(src))
	}
	if err == nil {
		err = r.readRows(&e, r.readersFor(opened.schema))
	}
	return &r.change, err
}

func (r *reader) readRows(e *envelope, rows *rowReaders) error {
	beforeErr := r.readBefore(e, rows)
	return cmp.Or(r.readAfter(e, rows), beforeErr)
}

func (r *reader) readBefore(e *envelope, rows *rowReaders) error {
	c := &r.change
	if !isObject(e.before) || c.Op != format.Update && c.Op != format.Delete {
		return nil
	}
	before, unknown := r.withoutPlaceholders(e.before, "")
	c.Before, c.BeforeUnknown = r.before, unknown
	err := rows.before.Read([]byte(before), c.Before)
	if err == nil {
		return nil
	}
	for i, one := range rows.eachBefore {
		unreadable := one.Read([]byte(before), c.Before[i:i+1])
		if unreadable != nil {
			c.Before[i] = types.Null
		}
	}
	return &format.BeforeError{Err: format.InField("before", err)}
}

func (r *reader) readAfter(e *envelope, rows *rowReaders) error {
	c := &r.change
	if c.Op != format.Insert && c.Op != format.Update {
		return nil
	}
	c.After = r.after
	after, unchanged := r.withoutPlaceholders(e.after, e.before)
	c.Unchanged = unchanged
	if unchanged == nil {
		return rows.after.Read([]byte(after), c.After)
	}
	if err := r.checkNotNull(e.after); err != nil {
		return err
	}
	return rows.partial.Read([]byte(after), c.After)
}

// withoutPlaceholders returns a row with the earlier one's values in their place, or else with
// nulls, and the indexes of the paths that those are on.
func (r *reader) withoutPlaceholders(row, earlier string) (_ string, unknown []int) {
	if len(r.long) == 0 {
		return row, nil
	}
	var (
		mended        strings.Builder
		copied        int
		earlierValues map[string]string
	)
	scan.Members(row, 0, func(quoted string, at int) int {
		end := scan.Value(row, at)
		name, _ := scan.Unquote(quoted) // one that is not text names nothing
		if r.long[name] == nil || !cdc.IsPlaceholder([]byte(row[at:end])) {
			return end
		}
		if earlierValues == nil {
			earlierValues = membersOf(earlier)
		}
		value := earlierValues[name]
		// Debezium makes up an empty value for a column that the old row lacks and that cannot be NULL.
		if len(value) <= len(`""`) || cdc.IsPlaceholder([]byte(value)) {
			value, unknown = "null", append(unknown, r.long[name]...)
		}
		mended.WriteString(row[copied:at] + value)
		copied = end
		return end
	})
	slices.Sort(unknown)
	return mended.String() + row[copied:], slices.Compact(unknown)
}

func (r *reader) checkNotNull(row string) error {
	given := membersOf(row)
	for _, f := range r.row.Fields {
		if f.NotNull && given[f.Name] == "" {
			return format.InField(f.Name, format.ErrNull)
		}
	}
	return nil
}

// membersOf returns the JSON of those that are not null. What is not an object has none.
func membersOf(raw string) map[string]string {
	members := map[string]string{}
	_ = scan.Object(raw, func(name, value string) {
		if value != "null" {
			members[name] = value
		}
	})
	return members
}
