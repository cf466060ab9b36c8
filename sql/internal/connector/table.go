// Package connector is where a table meets Kafka: its options, and the reading and writing of
// its topic. It has Flink's connectors kafka, upsert-kafka and blackhole.
package connector

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// The connectors.
const (
	kafka       = "kafka"
	upsertKafka = "upsert-kafka"
	blackhole   = "blackhole"
)

// A Definition is what CREATE TABLE says.
type Definition struct {
	Name syntax.Ident
	// Columns has the physical and the metadata columns in the order written, and no computed ones.
	Columns    []Column
	PrimaryKey []int
	Options    []syntax.Option
	Zone       *time.Location
}

// A Column is physical, unless Metadata has the key that it is read from.
type Column struct {
	types.Field
	At       syntax.Pos
	Metadata string
	Virtual  bool
}

// A Mode says which changes a table can be written.
type Mode uint8

// The modes.
const (
	Appends   Mode = iota // only inserts
	Upserts               // puts and deletions, by the primary key
	Changelog             // each row before and after its change
	Anything
)

// A Table never changes, and may be used in any number of topologies.
type Table struct {
	Definition
	connector string // empty for an Output
	takes     Mode
	// key is nil if records have none, and value for a blackhole.
	key, value *part
	metadata   []metadatum

	// ownName is the table's name as a topic or a store can have it, and kafkaName its 'topic'.
	ownName, kafkaName string
	// These are set in the copy that a topology has. See Used.
	sharedName string
	isSink     bool
}

// Open checks a definition with all of its options. Its errors are *syntax.Error.
func Open(d Definition) (*Table, error) {
	t := &Table{Definition: d, ownName: nameInTopology(d.Name.Name)}
	t.Columns = slices.Clone(d.Columns)
	for _, step := range []func() error{t.checkPrimaryKey, t.checkOptions, t.openParts, t.openMetadata} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *Table) checkPrimaryKey() error {
	for _, i := range t.PrimaryKey {
		c := &t.Columns[i]
		if c.Metadata != "" {
			return syntax.Errorf(c.At, "the metadata column %q cannot be part of the primary key: use physical columns", c.Name)
		}
		c.NotNull = true
	}
	return nil
}

// Output returns where a bare SELECT goes: the topic "output", with whole rows as JSON. Key is
// nil if the rows have no unique key. Rows that change are written under keys, and withdrawn
// by tombstones.
func Output(row *types.Type, key []int, changes bool) *Table {
	t := &Table{Definition: Definition{Name: syntax.Ident{Name: outputName}, Zone: time.UTC}, ownName: outputName}
	for _, f := range row.Fields {
		t.Columns = append(t.Columns, Column{Field: types.Field{Name: f.Name, Type: f.Type}})
	}
	t.value = t.jsonPart(t.physical())
	switch {
	case changes && key != nil:
		t.takes, t.PrimaryKey, t.key = Upserts, key, t.jsonPart(key)
	case changes:
		t.takes = Anything
	}
	return t
}

// Discards reports whether the table is a blackhole.
func (t *Table) Discards() bool { return t.connector == blackhole }

// Kept returns an Output that stands in for a blackhole, with a topic of that name.
func (t *Table) Kept(topic string, key []int, changes bool) *Table {
	kept := Output(t.Written(), key, changes)
	kept.Name, kept.ownName = t.Name, nameInTopology(topic)
	return kept
}

func (t *Table) isOutput() bool { return t.connector == "" }

// CanRead returns why the table cannot be read, if that is so.
func (t *Table) CanRead() error {
	if t.connector == blackhole {
		return fmt.Errorf("the table %q is a blackhole, which can only be written", t.Name.Name)
	}
	if start, option := t.start(); t.Changes() && start != (config.Start{}) {
		return fmt.Errorf("the table %q has updates and deletes, so it would lack rows if it were not read from its start: "+
			"remove '%s', or set 'scan.startup.mode' = 'earliest-offset'", t.Name.Name, option.Key)
	}
	return nil
}

// CanWrite returns why the table cannot be written, if that is so.
func (t *Table) CanWrite() error {
	problems := []error{t.checkKeyKeepsOrder()}
	if t.takes == Changelog && t.key == nil && t.word(sinkPartitioner) == "round-robin" {
		problems = append(problems, fmt.Errorf("round-robin would part a row's changes, and lose their order: remove '%s', or declare a primary key", sinkPartitioner))
	}
	for _, p := range []*part{t.key, t.value} {
		if p != nil {
			problems = append(problems, p.CanWrite())
		}
	}
	for _, m := range t.metadata {
		if !m.Virtual {
			problems = append(problems, m.unwritable)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("the table %q cannot be written: %w", t.Name.Name, err)
	}
	return nil
}

// checkKeyKeepsOrder refuses a key by which one row's changes could go to several partitions.
func (t *Table) checkKeyKeepsOrder() error {
	if t.key == nil || len(t.PrimaryKey) == 0 {
		return nil
	}
	for _, i := range t.key.columns {
		if !slices.Contains(t.PrimaryKey, i) {
			return fmt.Errorf("'%s' has %q, which is not in the primary key, so a row's changes could lose their order: name only the key's columns", keyFields, t.Columns[i].Name)
		}
	}
	return nil
}

// Changes reports whether reading the table gives updates and deletes.
func (t *Table) Changes() bool { return t.takes == Upserts || t.takes == Changelog }

// Takes returns which changes the table can be written.
func (t *Table) Takes() Mode { return t.takes }

// isBag reports whether the table's rows change, and are known only by their contents.
func (t *Table) isBag() bool { return t.takes == Changelog && len(t.PrimaryKey) == 0 }

// Written returns the row that INSERT INTO gives.
func (t *Table) Written() *types.Type { return t.rowOf(t.written()) }

// KeyType returns the row of the primary key's columns. In a table that changes and has none, a
// row is known by all of its columns, and by its number among those that are equal.
func (t *Table) KeyType() *types.Type {
	key := t.rowOf(t.identity())
	if t.isBag() {
		return types.RowOf(append(key.Fields, types.Field{Name: "$copy", Type: types.BigIntType})...)
	}
	return key
}

// identity returns the columns by which a change finds its row.
func (t *Table) identity() []int {
	if t.isBag() {
		return t.physical()
	}
	return t.PrimaryKey
}

func (t *Table) physical() []int {
	return t.columnsWhere(func(c Column) bool { return c.Metadata == "" })
}
func (t *Table) written() []int { return t.columnsWhere(func(c Column) bool { return !c.Virtual }) }

func (t *Table) columnsWhere(match func(Column) bool) (columns []int) {
	for i, c := range t.Columns {
		if match(c) {
			columns = append(columns, i)
		}
	}
	return columns
}

func (t *Table) rowOf(columns []int) *types.Type {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = t.Columns[column].Field
	}
	return types.RowOf(fields...)
}

// pathsTo returns the path of each of some fields.
func pathsTo(fields []int) []format.Path {
	paths := make([]format.Path, len(fields))
	for i, field := range fields {
		paths[i] = format.Path{field}
	}
	return paths
}
