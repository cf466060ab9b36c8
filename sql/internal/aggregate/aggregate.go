// Package aggregate has SQL's aggregate functions, as states that can be merged in any order.
package aggregate
