package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink/internal/rows"
)

// notes are the tables in which all the sinks of one schema keep their places.
type notes struct {
	offsets, rejected, keys string
	unicode                 bool // the database can hold any character
}

// openNotes creates only what is missing, since even IF NOT EXISTS needs the right to create.
func openNotes(ctx context.Context, db *sql.DB, table string) (n *notes, _ error) {
	err := transact(ctx, db, func(tx *sql.Tx) error {
		// The lock keeps two instances from creating at once, which would fail one of them.
		const find = `SELECT relnamespace::regnamespace::text, getdatabaseencoding() = 'UTF8'
			FROM pg_class, pg_advisory_xact_lock(x'77656972'::int) WHERE oid = $1::text::regclass`
		var schema string
		var unicode bool
		if err := tx.QueryRowContext(ctx, find, table).Scan(&schema, &unicode); err != nil {
			return err
		}
		create := func(name, columns string) error {
			const exists = `SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = $1::text::regnamespace AND relname = $2)`
			var found bool
			if err := tx.QueryRowContext(ctx, exists, schema, name).Scan(&found); err != nil || found {
				return err
			}
			_, err := tx.ExecContext(ctx, fmt.Sprintf("CREATE TABLE %s.%s (%s)", schema, name, columns))
			return err
		}
		n = &notes{schema + ".weir_offsets", schema + ".weir_rejections", schema + ".weir_keys", unicode}
		return cmp.Or(
			create("weir_offsets", "cursor text PRIMARY KEY, next_offset bigint NOT NULL"),
			create("weir_rejections", "cursor text, record_offset bigint, reason text NOT NULL, PRIMARY KEY (cursor, record_offset)"),
			create("weir_keys", "sink text, key uuid, topic uuid NOT NULL, partition int NOT NULL, record_offset bigint NOT NULL, written_at bigint NOT NULL, PRIMARY KEY (key, sink)"),
		)
	})
	return n, err
}

func (n *notes) offset(ctx context.Context, tx *sql.Tx, cursor processor.Cursor) (offset int64, _ error) {
	err := tx.QueryRowContext(ctx, `SELECT coalesce(max(next_offset), 0) FROM `+n.offsets+` WHERE cursor = $1`, cursor.String()).Scan(&offset)
	return offset, err
}

func (n *notes) rejections(ctx context.Context, tx *sql.Tx, cursor processor.Cursor, from, to int64) (kept []processor.Rejection, _ error) {
	query := `SELECT record_offset, reason FROM ` + n.rejected + ` WHERE cursor = $1 AND record_offset >= $2 AND record_offset < $3`
	result, err := tx.QueryContext(ctx, query, cursor.String(), from, to)
	if err != nil {
		return nil, err
	}
	err = each(result, func() error {
		var r processor.Rejection
		err := result.Scan(&r.Offset, &r.Reason)
		kept = append(kept, r)
		return err
	})
	return kept, err
}

var notASCII = regexp.MustCompile(`[[:^ascii:]]`)

// storable keeps a reason from failing its batch for ever.
func (n *notes) storable(reason string) string {
	if n.unicode {
		return reason
	}
	return notASCII.ReplaceAllLiteralString(reason, "?")
}

var errMoved = errors.New("the offset has moved")

// move comes first in a transaction. A rival then waits for the offset's row, and finds it changed.
func (n *notes) move(ctx context.Context, tx *sql.Tx, batch processor.Batch[rows.Change]) error {
	move := `UPDATE ` + n.offsets + ` SET next_offset = $3 WHERE cursor = $1 AND next_offset = $2`
	if batch.From == 0 {
		move = `INSERT INTO ` + n.offsets + ` AS o (cursor, next_offset) VALUES ($1, $3) ON CONFLICT (cursor) DO UPDATE SET next_offset = $3 WHERE o.next_offset = $2`
	}
	var offsets, reasons array
	for _, r := range batch.Rejected {
		offsets.add(strconv.FormatInt(r.Offset, 10))
		reasons.add(n.storable(r.Reason))
	}
	query := `WITH moved AS (` + move + ` RETURNING 1),
		forgotten AS (DELETE FROM ` + n.rejected + ` WHERE cursor = $1 AND record_offset < $4 AND EXISTS (SELECT FROM moved)),
		kept AS (INSERT INTO ` + n.rejected + ` (cursor, record_offset, reason)
			SELECT $1, r.* FROM moved, unnest($5::text::bigint[], $6::text::text[]) r ON CONFLICT DO NOTHING)
		SELECT EXISTS (SELECT FROM moved)`
	var moved bool
	err := tx.QueryRowContext(ctx, query, batch.Cursor.String(), batch.From, batch.To, batch.Settled, offsets.String(), reasons.String()).Scan(&moved)
	if err == nil && !moved {
		return errMoved
	}
	return err
}

// A key's changes need not come in order. A dead letter is resent after newer ones, and a key
// lies in several partitions once its topic has grown, or if producers disagree. Those are
// different tasks, which meet only here. So weir_keys has where each key's last change was
// read, also after a delete, and an older change is dropped. As in Weir's own tables, two of
// one partition go by their offsets, and any others by their Kafka timestamps.
//
// Every batch locks its keys here first, and in one order, so tasks do not deadlock over them.

const claimKeys = `
	WITH batch AS (
		SELECT * FROM unnest($2::text::uuid[], $3::text::uuid[], $4::text::int[], $5::text::bigint[], $6::text::bigint[])
		WITH ORDINALITY u(key, topic, partition, record_offset, written_at, n)
	), claimed AS (
		INSERT INTO %s AS last (sink, key, topic, partition, record_offset, written_at)
		SELECT $1::text, key, topic, partition, record_offset, written_at FROM batch ORDER BY key
		ON CONFLICT (key, sink) DO UPDATE SET topic = excluded.topic, partition = excluded.partition,
			record_offset = excluded.record_offset, written_at = greatest(last.written_at, excluded.written_at)
		WHERE CASE WHEN (last.topic, last.partition) = (excluded.topic, excluded.partition)
			THEN last.record_offset <= excluded.record_offset ELSE last.written_at <= excluded.written_at END
		RETURNING key
	)
	SELECT n FROM batch WHERE key NOT IN (SELECT key FROM claimed)`

// dropOvertaken applies the rule of claimKeys within a batch, as letters come back in any
// order. It also returns what each key is to claim.
func dropOvertaken(origins []processor.Origin, all []row) (kept []row, newest map[keyDigest]processor.Origin) {
	kept, newest = all[:0], map[keyDigest]processor.Origin{}
	for _, r := range all {
		if r.kind != rows.Insert {
			origin := origins[r.index]
			if last, seen := newest[r.key]; seen {
				if precedes(origin, last) {
					continue
				}
				origin.Time = max(origin.Time, last.Time)
			}
			newest[r.key] = origin
		}
		kept = append(kept, r)
	}
	return kept, newest
}

func precedes(a, b processor.Origin) bool {
	if a.TopicID == b.TopicID && a.Partition == b.Partition {
		return a.Offset < b.Offset
	}
	return a.Time < b.Time
}

// dropSuperseded leaves out the upserts and deletes whose keys have had newer ones.
func (n *notes) dropSuperseded(ctx context.Context, tx *sql.Tx, cursor processor.Cursor, origins []processor.Origin, all []row) ([]row, error) {
	var (
		keys, topics, partitions, offsets, times array
		claims                                   []keyDigest
		superseded                               = map[keyDigest]bool{}
	)
	all, newest := dropOvertaken(origins, all)
	for key, origin := range newest {
		claims = append(claims, key)
		keys.addHex(key[:])
		topics.addHex(origin.TopicID[:])
		partitions.add(strconv.Itoa(int(origin.Partition)))
		offsets.add(strconv.FormatInt(origin.Offset, 10))
		times.add(strconv.FormatInt(origin.Time, 10))
	}
	if len(claims) == 0 {
		return all, nil
	}
	result, err := tx.QueryContext(ctx, fmt.Sprintf(claimKeys, n.keys), cursor.App+":"+cursor.Sink,
		keys.String(), topics.String(), partitions.String(), offsets.String(), times.String())
	if err != nil {
		return nil, err
	}
	err = each(result, func() error {
		var ordinal int
		if err := result.Scan(&ordinal); err != nil {
			return err
		}
		superseded[claims[ordinal-1]] = true
		return nil
	})
	return slices.DeleteFunc(all, func(r row) bool { return superseded[r.key] }), err
}
