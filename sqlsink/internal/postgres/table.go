package postgres

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink/internal/rows"
)

// A table is a Store's as the catalog has it during one transaction.
type table struct {
	name    string
	columns []column
	keys    int
	// unfilled has the columns that need a value, and are given none.
	unfilled []string
	// cascades means that to delete one of its rows may delete others of them.
	cascades bool
}

// A column has the type that lies under any domains, its own or its items'.
type column struct {
	name string
	// declared is its type in SQL, such as numeric(10,2), and base is that without the limit.
	declared, base string
	// compared is the type that its index takes: base, unless its items are of a domain.
	compared string
	// equals is that type's operator. Off the search path, a bare = would be another's, or none.
	equals string
	// scalar is the catalog's name for the type, or for that of an array's items.
	scalar    string
	isArray   bool
	collation string
	required  bool
}

const describeColumns = `
	WITH RECURSIVE c(name, type, compared, modifier, coll, required, depth) AS (
		SELECT attname, atttypid, atttypid, atttypmod, attcollation, attnotnull AND NOT atthasdef AND attidentity = '', 0
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT name, CASE d.oid WHEN type THEN under.oid ELSE under.typarray END, CASE d.oid WHEN compared THEN under.oid ELSE compared END,
			greatest(modifier, d.typtypmod), coll, required, depth + 1
		FROM c JOIN pg_type t ON t.oid = type
			JOIN pg_type d ON d.oid = CASE t.typtype WHEN 'd' THEN t.oid ELSE t.typelem END
			JOIN pg_type under ON under.oid = d.typbasetype
	)
	SELECT DISTINCT ON (name) name::text, format_type(type, modifier), format_type(type, -1), format_type(compared, -1),
		coalesce((SELECT min(format('OPERATOR(%s.=)', oprnamespace::regnamespace)) FROM pg_operator
			WHERE oprname = '=' AND oprleft = compared AND oprright = compared), '='),
		coalesce(item.typname, t.typname)::text, item.oid IS NOT NULL, CASE coll WHEN 0 THEN '' ELSE coll::regcollation::text END, required
	FROM c JOIN pg_type t ON t.oid = type LEFT JOIN pg_type item ON item.oid = t.typelem AND t.typcategory = 'A'
	ORDER BY name, depth DESC`

const describeTable = `
	WITH RECURSIVE reached(id) AS (
		SELECT conrelid FROM pg_constraint WHERE confrelid = $1::text::regclass AND confdeltype = 'c'
		UNION
		SELECT conrelid FROM reached JOIN pg_constraint ON confrelid = id AND confdeltype = 'c'
	), parts(id) AS (
		SELECT $1::text::regclass::oid
		UNION
		SELECT inhrelid FROM parts JOIN pg_inherits ON inhparent = id
	)
	SELECT EXISTS (SELECT FROM reached WHERE id = $1::text::regclass),
		(SELECT min(oid::regclass::text) FROM pg_class JOIN parts ON id = oid WHERE relpersistence <> 'p')`

// describe is done for each batch, under the lock that its writes would take, since a column
// that has been narrowed meanwhile would round in silence.
func (s *Store) describe(ctx context.Context, tx *sql.Tx) (*table, error) {
	if _, err := tx.ExecContext(ctx, "LOCK TABLE ONLY "+s.table+" IN ROW EXCLUSIVE MODE"); err != nil {
		return nil, err
	}
	result, err := tx.QueryContext(ctx, describeColumns, s.table)
	if err != nil {
		return nil, err
	}
	byName := map[string]column{}
	err = each(result, func() error {
		var c column
		err := result.Scan(&c.name, &c.declared, &c.base, &c.compared, &c.equals, &c.scalar, &c.isArray, &c.collation, &c.required)
		byName[c.name] = c
		return err
	})
	if err != nil {
		return nil, err
	}
	var cascades bool
	var unlogged sql.NullString
	if err := tx.QueryRowContext(ctx, describeTable, s.table).Scan(&cascades, &unlogged); err != nil {
		return nil, err
	}
	if unlogged.Valid {
		return nil, fmt.Errorf("a crash would lose rows and leave their offsets: ALTER TABLE %s SET LOGGED", unlogged.String)
	}
	t, names := &table{name: s.table, keys: s.keys, cascades: cascades}, slices.Sorted(maps.Keys(byName))
	for _, name := range s.columns {
		c, found := byName[name]
		if !found {
			return nil, fmt.Errorf("it has no column %q, but %q: add the column, or give the field a `db` tag with another name or \"-\"", name, names)
		}
		t.columns = append(t.columns, c)
	}
	t.unfilled = slices.DeleteFunc(names, func(name string) bool { return !byName[name].required || slices.Contains(s.columns, name) })
	return t, nil
}

// A row is a change as text.
type row struct {
	index int // in its batch
	kind  rows.Kind
	cells []sql.NullString
	key   keyDigest // zero for an insert
}

// A keyDigest is stored, so no release may change how it is made.
type keyDigest [16]byte

// encode returns the rejections of the changes that the columns could not hold, if there are any.
func (t *table) encode(changes []rows.Change) ([]row, error) {
	encoded, rejected := make([]row, 0, len(changes)), []error(nil)
	for i, change := range changes {
		if change.Kind == rows.Nothing {
			continue
		}
		r, err := t.row(change)
		if err != nil {
			rejected = append(rejected, processor.Reject(i, err))
		}
		r.index = i
		encoded = append(encoded, r)
	}
	return encoded, errors.Join(rejected...)
}

func (t *table) row(change rows.Change) (r row, err error) {
	if change.Fault != nil {
		return r, change.Fault
	}
	if len(change.Values) != len(t.columns) {
		return r, errors.New("another sink has made the row: give processor.Commit a sink and its own Mirror or Append")
	}
	r.kind, r.cells = change.Kind, make([]sql.NullString, len(t.columns))
	for i, value := range change.Values {
		if value == nil {
			continue
		}
		r.cells[i].Valid = true
		r.cells[i].String, err = t.columns[i].text(value)
		if err != nil {
			return r, rows.InColumn(t.columns[i].name, err)
		}
	}
	if r.kind != rows.Insert {
		var key []byte
		for i, c := range t.columns[:t.keys] {
			spelling := c.spelling(r.cells[i].String)
			key = append(wire.AppendVarints(key, int64(len(spelling))), spelling...)
		}
		digest := sha256.Sum256(key)
		r.key = keyDigest(digest[:])
	}
	return r, nil
}
