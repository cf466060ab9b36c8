package sql

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/bind"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/physical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// Table is [Script.Build], but keeps the rows of the bare SELECT in a store, and returns them.
// They cross a repartition named after that, so they lie where a Go stream's keys do.
//
// K is a struct whose fields name the key's columns, or else the type of the query's own key,
// such as the one column of its GROUP BY. V is as for [Stream], or the type of the one column
// outside the key.
//
// The key should tell the rows apart. Of several with one key the table has the last to have come,
// as an upsert-kafka table would, and when that is withdrawn, the one before.
func Table[K, V any](t *processor.Topology, s *Script, store *kstore.Definition[K, V]) processor.Table[K, V] {
	return TableBy(t, s, "", store)
}

// TableBy is [Table] with any one column for its key. K is that column's type.
func TableBy[K, V any](t *processor.Topology, s *Script, column string, store *kstore.Definition[K, V]) processor.Table[K, V] {
	table, err := tableOf(t, s, column, store)
	if err != nil {
		s.refuse(t, err)
		return standIn[K, V](t).ToTable(store)
	}
	return table
}

func tableOf[K, V any](t *processor.Topology, s *Script, column string, store *kstore.Definition[K, V]) (none processor.Table[K, V], _ error) {
	bare := s.plan.Bare()
	if bare == nil {
		return none, errNoResult
	}
	key, err := keyColumns(bare, reflect.TypeFor[K](), column)
	if err != nil {
		return none, err
	}
	keys, keysErr := bind.RowReaderOf[K](bare.Table.Written(), key)
	values, valuesErr := valueReader[V](bare.Table.Written(), key)
	if err := cmp.Or(keysErr, valuesErr, checkSteady(bare, key)); err != nil {
		return none, err
	}
	rows := s.rows(t, func(row types.Row) error { return cmp.Or(keys.Check(row), values.Check(row)) })
	if !bare.Rows.Changes {
		return events(rows, bare, keys, values).ToTable(store), nil
	}
	table := relation.Store(rekeyed(rows, store, keys, values), store)
	table.Node.Keeps.Settings += ", for the query " + s.plan.ResultMeaning(key)
	return public(table), nil
}

func keyColumns(bare *logical.Sink, key reflect.Type, name string) ([]int, error) {
	names := bare.Table.Written().FieldNames()
	switch isRecord := bind.IsRecord(key); {
	case isRecord && name != "":
		return nil, fmt.Errorf("the key %v is a struct, whose fields name its columns: use sql.Table", key)
	case isRecord:
		return bind.Columns(key, names)
	case name != "":
		column, err := bind.Column(name, names)
		return []int{column}, err
	case len(bare.Key) != 1:
		return nil, fmt.Errorf("the query has no one column for its key, which %v would need: use a struct with some of %s, or name one with sql.TableBy",
			key, strings.Join(names, ", "))
	}
	return bare.Key, nil
}

// checkSteady refuses a key by which a row could not be found again.
func checkSteady(bare *logical.Sink, key []int) error {
	calc, isCalc := bare.Rows.Op.(*logical.Calc)
	for _, column := range key {
		if isCalc && bare.Rows.Changes && calc.Exprs[column].Has(scalar.Volatile) {
			return fmt.Errorf("the column %s may be another when its row is withdrawn than when it was added: leave it out of the key",
				bare.Table.Written().Fields[column].Name)
		}
	}
	return nil
}

// rekeyed returns changes under the store's keys, with versions for the store to settle. Two keys
// are one if its codec makes them so, whatever SQL says of their columns.
func rekeyed[K, V any](rows physical.Rows, store *kstore.Definition[K, V], keys bind.RowReader[K], values bind.RowReader[V]) relation.Table[K, V] {
	node := relation.Step(rows.Graph(), "key "+store.Name(), func(op *task.Op) func(change) {
		next := relation.Next[K, V](op, "", false)
		return physical.Rekey(func(row types.Row) types.Key {
			encoded, err := store.Keys().Append(nil, read(op, keys, row))
			op.Fail(err)
			return types.Key(encoded)
		}, func(c change) {
			// The store has the old row, and needs only its key and version.
			out := relation.Change[K, V]{Had: c.Had, Has: c.Has, Expired: c.Expired, Version: c.Version, Time: c.Time}
			if c.Has {
				out.Key, out.New = read(op, keys, c.New), read(op, values, c.New)
			} else {
				out.Key = read(op, keys, c.Old)
			}
			op.Out++
			next(out)
		})
	}, rows.Outlet)
	node.Rekeys = true
	return relation.Table[K, V]{Topology: rows.Topology, Outlet: relation.Outlet{Node: node}, Keys: store.Keys(), Values: store.Values(), Source: rows.Source}
}
