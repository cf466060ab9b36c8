package rows

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type (
	stamps struct{ CreatedAt time.Time }
	order  struct {
		OrderID  int64
		HTTPCode int
		UserIDs  []int
		Line2    string
		Total    sql.NullInt64 `db:"Sum,omitempty"`
		Skipped  func()        `db:"-"`
		*stamps
	}
	place struct{ Country, Town string }
	buyer struct {
		ID int `db:"buyer_id"`
	}
	seller struct {
		ID int `db:"seller_id"`
	}
	port  struct{ Town string }
	chain struct {
		*chain //nolint:unused // only its type is walked
		Link   int
	}
	deal struct {
		buyer
		seller
		ID int
	}
	route struct {
		place
		port
	}
	visit struct {
		place
		Town    string
		Country string `db:"-"`
	}
)

func columnsOf[K, V any](names ...string) string {
	l, err := NewLayout(reflect.TypeFor[K](), reflect.TypeFor[V](), names)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(l.Columns[:l.Keys], l.Columns[l.Keys:])
}

func TestColumnsComeFromFieldsAndNames(t *testing.T) {
	for _, c := range [][2]string{
		{columnsOf[int64, *order]("order_id"), "[order_id] [http_code user_ids line2 Sum created_at]"},
		{columnsOf[place, time.Time]("at"), "[country town] [at]"},
		{columnsOf[place, int]("a", "b", "n"), "[a b] [n]"},
		{columnsOf[string, place](), "[] [country town]"},
		{columnsOf[string, struct{}]("id"), "[id] []"},
		{columnsOf[string, deal](), "[] [buyer_id seller_id id]"},
		{columnsOf[string, visit](), "[] [town]"},
		{columnsOf[string, chain](), "[] [link]"},
		{columnsOf[string, route](), `two fields have the column "town"`},
		{columnsOf[string, int](), "needs the name of its column"},
		{columnsOf[place, place]("a"), "has 2 columns"},
		{columnsOf[place, place]("a", "a"), `two fields have the column "a"`},
		{columnsOf[string, struct{ C chan int }]("id"), "the field C: no column can hold a chan int"},
		{columnsOf[string, strings.Builder]("id"), "no column can hold a strings.Builder"},
		{columnsOf[string, struct{}](), "has a column"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAChangeHasItsRecordsValuesOrAFault(t *testing.T) {
	l, err := NewLayout(reflect.TypeFor[int64](), reflect.TypeFor[*order](), []string{"order_id"})
	if err != nil {
		t.Fatal(err)
	}
	key, null := reflect.ValueOf(int64(7)), reflect.Value{}
	for _, c := range []struct {
		change Change
		want   string
	}{
		{l.Change(Upsert, key, reflect.ValueOf(&order{HTTPCode: 200, Line2: "x"})), "[7 200 <nil> x <nil> <nil>] <nil>"},
		{l.Change(Delete, key, null), "[7 <nil> <nil> <nil> <nil> <nil>] <nil>"},
		{l.Change(Insert, null, reflect.ValueOf(&order{OrderID: 8, stamps: new(stamps)})), "[8 0 <nil>  <nil> 0001-01-01 00:00:00 +0000 UTC] <nil>"},
		{l.Change(Upsert, key, reflect.ValueOf(&order{OrderID: 8})), `column "order_id": the key has 7, and the value 8`},
		{l.Change(Upsert, key, reflect.ValueOf((*order)(nil))), "a null value"},
		{l.Change(Insert, key, null), "a null value"},
		{l.Change(Delete, null, null), "a null key"},
	} {
		if got := fmt.Sprint(c.change.Values, c.change.Fault); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAValueThatHoldsItselfIsAFault(t *testing.T) {
	var pointer any
	pointer = &pointer
	list := []any{nil}
	list[0] = list
	for _, v := range []any{pointer, list} {
		if _, err := convert(reflect.ValueOf(v), 0); err == nil {
			t.Errorf("a %T has passed", v)
		}
	}
}

func TestAValueMayRepeatItsKeysInstantInAnotherZone(t *testing.T) {
	l, err := NewLayout(reflect.TypeFor[time.Time](), reflect.TypeFor[stamps](), []string{"created_at"})
	if err != nil {
		t.Fatal(err)
	}
	at := time.Unix(1e9, 0).UTC()
	if c := l.Change(Upsert, reflect.ValueOf(at), reflect.ValueOf(stamps{at.In(time.FixedZone("", 3600))})); c.Fault != nil || c.Values[0] != at {
		t.Errorf("the change is %v", c)
	}
}
