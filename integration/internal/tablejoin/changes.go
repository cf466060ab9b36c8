// Package tablejoin has the input of the table workloads, and what it must give. It shares
// no code with Weir.
package tablejoin

import (
	"fmt"
	"math/rand/v2"
)

// An Order is a row of the topic "orders".
type Order struct {
	Customer int64 `json:"customer"`
	Amount   int64 `json:"amount"`
}

// A Customer is a row of the topic "customers".
type Customer struct {
	Region string `json:"region"`
}

// A Sale is an order, joined to its customer.
type Sale struct {
	Region string `json:"region"`
	Amount int64  `json:"amount"`
}

// A Change is one record. Its Order or its Customer is the new row, unless it deletes.
type Change struct {
	OfCustomer, Deletes bool
	ID                  int64
	Order               Order
	Customer            Customer
}

// HotCustomer is the ID of the one that a Shape may favour. It is never deleted.
const HotCustomer = 0

// A Shape says which changes to make. One shape always gives the same.
type Shape struct {
	Customers, Regions int
	// Hot is the share of the orders that go to HotCustomer.
	Hot float64
	// Returning lets a customer that was deleted come back.
	Returning bool
}

// ShapeOf returns the shape for that many changes: 2 million have 100,000 customers.
func ShapeOf(changes int) Shape { return Shape{Customers: max(1, changes/20), Regions: 100} }

// Changes returns a source that inserts every customer, and then goes on without end. Of each
// 100 changes, 45 insert an order, 35 change its amount, 10 move it to another customer and
// 7 delete it. The other 3 move or delete a customer.
func (s Shape) Changes() (next func() Change) {
	return (&generator{Shape: s, random: rand.New(rand.NewPCG(1, 2))}).next
}

type generator struct {
	Shape
	random  *rand.Rand
	deleted []bool   // by customer
	orders  []Change // the last of each that is there
	lastID  int64
}

func (g *generator) next() Change {
	if id := len(g.deleted); id < g.Customers {
		g.deleted = append(g.deleted, false)
		return g.place(int64(id))
	}
	lot := g.random.IntN(100)
	switch {
	case lot < 3:
		return g.changeCustomer()
	case lot < 48 || len(g.orders) == 0:
		g.lastID++
		g.orders = append(g.orders, Change{ID: g.lastID, Order: Order{Customer: g.customer(), Amount: g.amount()}})
		return g.orders[len(g.orders)-1]
	}
	row := &g.orders[g.random.IntN(len(g.orders))]
	switch {
	case lot < 83:
		row.Order.Amount = g.amount()
	case lot < 93:
		row.Order.Customer = g.customer()
	default:
		deletion, last := Change{ID: row.ID, Deletes: true}, len(g.orders)-1
		*row, g.orders = g.orders[last], g.orders[:last]
		return deletion
	}
	return *row
}

func (g *generator) changeCustomer() Change {
	id := g.random.Int64N(int64(g.Customers))
	for g.deleted[id] && !g.Returning {
		id = g.random.Int64N(int64(g.Customers))
	}
	if g.deleted[id] = !g.deleted[id] && id != HotCustomer && g.random.IntN(5) == 0; g.deleted[id] {
		return Change{OfCustomer: true, ID: id, Deletes: true}
	}
	return g.place(id)
}

func (g *generator) place(id int64) Change {
	return Change{OfCustomer: true, ID: id, Customer: Customer{Region: fmt.Sprint("region-", g.random.IntN(g.Regions))}}
}

func (g *generator) customer() int64 {
	if g.random.Float64() < g.Hot {
		return HotCustomer
	}
	return g.random.Int64N(int64(g.Customers))
}

func (g *generator) amount() int64 { return 1 + g.random.Int64N(10_000) }
