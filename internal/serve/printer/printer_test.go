package printer_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/serve/printer"
)

func printAll(t *testing.T, p printer.Printer, values ...[]byte) {
	t.Helper()
	for _, value := range values {
		p.Print(printer.Value(value))
	}
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
}

func TestAnyBytesAreOneLineOfJSON(t *testing.T) {
	var out strings.Builder
	printAll(t, printer.Lines(&out), []byte("{\n \"a\": \"<\"\n}"), []byte("two\n<lines> & \\u003c"), []byte{}, nil, []byte{0, 255})
	want := `{"a":"<"}
"two\n<lines> & \\u003c"
""
null
{"hex":"00ff"}
`
	if out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestTable(t *testing.T) {
	var out strings.Builder
	printAll(t, printer.Table(&out),
		[]byte(`{"word":"日本語","count":7}`), []byte(`{"word":"\u001b[2J\u202e","count":123456}`),
		[]byte("{\"\\n\":[\"\u009b\"]}"), []byte("plain"))
	want := `WORD            COUNT
日本語              7
\x1b[2J\u202e  123456

\n
["\u009b"]

VALUE
plain
`
	if out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}
