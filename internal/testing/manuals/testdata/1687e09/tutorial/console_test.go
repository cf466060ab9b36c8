package main

import (
	"testing"

	"example.com/manual/internal/shell"
)

func TestItPrintsWhatTheTutorialShows(t *testing.T) {
	shell.Expect(t, "go run . run --input day.jsonl", `{"name":"Corner Bakery","orders":2,"cents":1500}
{"name":"Corner Bakery","orders":1,"cents":700}
{"name":"Harbour Books","orders":1,"cents":4500}
`)
	shell.Expect(t, "go run . run --input day.jsonl --topic alerts", `"order B1 is not paid"
`)
}
