// Package oracle has only tests. They run random nested queries over random inserts, updates and
// deletes, and compare the results with those that SQLite gives for the rows as they then stand.
package oracle
