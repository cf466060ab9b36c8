package postgres

import (
	"errors"
	"slices"
	"strings"
)

// A serverError is one of pgx's or lib/pq's.
type serverError interface {
	error
	SQLState() string
}

// stateOf returns the error's SQLSTATE, if it has one.
func stateOf(err error) string {
	if server, ok := errors.AsType[serverError](err); ok {
		return server.SQLState()
	}
	return ""
}

const (
	dataException    = "22"
	notNullViolation = "23502"
	undefinedTable   = "42P01"
)

// rowStates begin the SQLSTATEs that a row's own values can cause. Any other waits, since a
// letter for a fault of the table or the server would be one for every record.
var rowStates = []string{
	dataException,
	"21000", // two keys are equal to an index, and not to their type
	"23",    // a constraint
	"44",    // a view's check option
	"54000", // too large for an index
	"54001", // nested too deeply
	"P0",    // a trigger's RAISE EXCEPTION, ASSERT or STRICT
}

// serverClasses begin all of PostgreSQL's own SQLSTATEs. Any other is one that a trigger has chosen.
var serverClasses = strings.Fields("00 01 02 03 08 09 0A 0B 0F 0L 0P 0Z 10 20 21 22 23 24 25 26 27 28 2B 2D 2F 34 38 39 3B 3D 3F 40 42 44 53 54 55 57 58 72 F0 HV P0 XX")

var errInexact = errors.New("the value would be rounded or cut: round it first, or widen the column")

func blamesRow(err error) bool {
	state := stateOf(err)
	chosen := len(state) == 5 && !slices.Contains(serverClasses, state[:2])
	return chosen || errors.Is(err, errInexact) || slices.ContainsFunc(rowStates, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}

var fixes = map[string]string{
	undefinedTable: "create the table, or mend its name",
	"3F000":        "create the schema, or mend its name",
	"42P10":        "give the table a primary key or a unique index on just the key's columns",
	"42501":        "grant the user SELECT, INSERT, UPDATE and DELETE on it, and on weir_offsets, weir_rejections and weir_keys; if those are missing, grant CREATE on the schema; a row-level policy must admit every row",
	"55000":        "an upsert needs a primary key or a unique index that is not DEFERRABLE",
	"0A000":        "an upsert cannot go to a table that has a rule on INSERT or UPDATE: use a trigger",
	"428C9":        "the column is generated, so tag its field `db:\"-\"`",
	"25006":        "connect to the primary",
	"53100":        "free some of the database's disk",
	"53300":        "raise max_connections, or call the database's SetMaxOpenConns",
}

func advice(err error) string {
	if fix, ok := fixes[stateOf(err)]; ok {
		return ": " + fix
	}
	return ""
}
