package main

import (
	"testing"

	"example.com/manual/internal/shell"
)

func TestItPrintsWhatTheReadmeShows(t *testing.T) {
	shell.Expect(t, `printf 'GET /\nGET /docs\nGET /\n' | go run . run --input -`, `{"key":"/","value":2}
{"key":"/docs","value":1}
`)
}
