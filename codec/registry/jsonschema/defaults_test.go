package jsonschema_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/codec/registry/jsonschema"
)

func TestADefaultIsThatOfTheSchemasThatApply(t *testing.T) {
	type charge struct {
		Fee int `json:"fee"`
	}
	const (
		five, six = `"properties":{"fee":{"default":5}}`, `"properties":{"fee":{"default":6}}`
		card      = `{"required":["card"],` + five + `}`
		defined   = `{"definitions":{"fee":{"default":1},"a b/c":{"properties":{"fee":{"$ref":"#/definitions/fee","default":5}}}},`
	)
	server, r := start(t)
	for _, test := range [][3]string{
		{`{"anyOf":[{` + five + `},{` + five + `}]}`, `{}`, "{5}"},
		{`{"anyOf":[{` + five + `},{` + six + `}]}`, `{}`, "'/fee' is missing, and the schema has several defaults"},
		{`{"oneOf":[` + card + `,{"required":["cash"],` + six + `}]}`, `{"cash":1}`, "{6}"},
		{`{"oneOf":[` + card + `,{"required":["cash"]}]}`, `{"cash":1}`, "{0}"},
		{`{"oneOf":[{"type":"null"},{"required":["fee"],"additionalProperties":false,` + five + `}]}`, `{"note":1}`, "{5}"},
		{`{"if":{"required":["card"]},"then":{` + five + `},"else":{` + six + `}}`, `{}`, "{6}"},
		{defined + `"properties":{"fee":{"$ref":"#/definitions/fee"}}}`, `{}`, "{1}"},
		{defined + `"properties":{"fee":{"allOf":[{"$ref":"#/definitions/fee"}],"default":5}}}`, `{}`, "{5}"},
		{defined + `"allOf":[{"$ref":"#/definitions/a%20b~1c"}]}`, `{}`, "{5}"},
		{`{"properties":{"fee":{"default":5},"tax":{"default":1}},"required":["tax"]}`, `{}`, "{5}"},
		{`{` + five + `}`, `{"Fee":2}`, "{2}"},
	} {
		if got := read(server, must(jsonschema.Codec[charge](r, "charges", test[0])), `{}`, test[1]); !strings.Contains(got, test[2]) {
			t.Errorf("%q: got %s", test, got)
		}
	}
}

func TestMapsTakeDefaultsToo(t *testing.T) {
	const own = `{"properties":{"fee":{"default":5},"lines":{"items":{"properties":{"count":{"default":1}}}}}}`
	server, r := start(t)
	if got := read(server, must(jsonschema.Codec[map[string]int](r, "charges", own)), `{}`, `{}`); got != "map[fee:5]" {
		t.Errorf("got %s", got)
	}
	if got := read(server, must(jsonschema.Codec[map[string]any](r, "charges", own)), `{}`, `{"lines":[{}]}`); got != "map[fee:5 lines:[map[count:1]]]" {
		t.Errorf("got %s", got)
	}
}
