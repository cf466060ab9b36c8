package logical

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Table is one of CREATE TABLE, without its computed columns.
type Table struct {
	*connector.Table
	// Time is over the columns, and is nil if there is no watermark.
	Time     *scalar.Expr
	TimeName string
	Lag      time.Duration
}

// A Scan has a table's columns, and then its event time if it has one.
type Scan struct {
	Table *Table
	// Versions makes each change a row that appends, with a last column that says whether the
	// key is still present. If not, only the key and the time are set.
	Versions bool
}

// Scan reads a table.
func (p *Planner) Scan(t *Table) *Node { return p.add(&Scan{Table: t}) }

func (s *Scan) identity() string { return fmt.Sprint(s.Versions, s.Table.Name.Name) }

func (s *Scan) derive(n *Node) {
	t := s.Table
	n.Changes = t.Changes() && !s.Versions
	for i, c := range t.Columns {
		n.Columns = append(n.Columns, Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull && !s.Versions || slices.Contains(t.PrimaryKey, i)})
	}
	if t.Time != nil {
		n.Columns = append(n.Columns, Column{Name: t.TimeName, Type: t.Time.Type, NotNull: true, Role: EventTime})
	}
	if s.Versions {
		n.Columns = append(n.Columns, Column{Name: "present", Type: types.BooleanType})
	}
	if n.Changes {
		n.Columns = plain(n.Columns)
		if len(t.PrimaryKey) > 0 {
			n.Key = t.PrimaryKey
		}
	}
}
