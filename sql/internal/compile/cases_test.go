package compile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/sqltest"
)

// A flinkCase is a query, with the rows and the types that Flink gave for it.
type flinkCase struct {
	Name, SQL string
	Inputs    map[string]string
	Rows      []json.RawMessage
	Types     map[string]string
}

func fixture(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(testrig.Fixture(t, "sql/"+path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func flinkCases(t testing.TB) (cases []flinkCase) {
	t.Helper()
	for line := range strings.Lines(fixture(t, "cases.jsonl")) {
		var c flinkCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

var zeroFraction = regexp.MustCompile(`(:\d\d(\.\d*[1-9])?)\.?0*(Z?)"$`)

// canonical spells a row so that equal numbers and equal times are equal text.
func canonical(t *testing.T, row []byte) string {
	t.Helper()
	var text strings.Builder
	decoder := json.NewDecoder(bytes.NewReader(row))
	decoder.UseNumber()
	for depth := 0; depth > 0 || text.Len() == 0; {
		token, err := decoder.Token()
		if err != nil {
			t.Fatalf("%s: %v", row, err)
		}
		switch token := token.(type) {
		case json.Number:
			number, _ := new(big.Rat).SetString(token.String())
			text.WriteString(strings.TrimRight(strings.TrimRight(number.FloatString(40), "0"), "."))
		case string:
			text.WriteString(zeroFraction.ReplaceAllString(fmt.Sprintf("%q", token), `$1"`))
		case json.Delim:
			depth += strings.Count("{[", token.String()) - strings.Count("}]", token.String())
			text.WriteString(token.String())
		default:
			fmt.Fprint(&text, token)
		}
		text.WriteByte(' ')
	}
	return text.String()
}

func TestTheCasesGiveFlinksRows(t *testing.T) {
	for _, c := range flinkCases(t) {
		for _, partitions := range []int{1, 4} {
			t.Run(fmt.Sprint(c.Name, "/", partitions), func(t *testing.T) {
				t.Parallel()
				run := sqltest.Start(t, c.SQL, partitions, processortest.Shuffled(uint64(partitions)))
				run.Together(func() {
					for _, table := range slices.Sorted(maps.Keys(c.Inputs)) {
						run.Load(table, fixture(t, c.Inputs[table]))
					}
				})
				run.Drain()
				surplus := map[string]int{}
				for _, row := range run.Rows("output") {
					surplus[canonical(t, []byte(row))]++
				}
				for _, row := range c.Rows {
					surplus[canonical(t, row)]--
				}
				maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
				if len(surplus) > 0 || run.Err() != nil {
					t.Errorf("%d rows are too many or too few: %.600s; %v", len(surplus), fmt.Sprint(surplus), run.Err())
				}
			})
		}
	}
}

func TestTheCasesHaveFlinksTypes(t *testing.T) {
	decoration := regexp.MustCompile(` NOT NULL| \*ROWTIME\*`)
	for _, c := range flinkCases(t) {
		plan, err := compile.Script(c.Name, c.SQL, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range plan.Sinks[0].Table.Written().Fields {
			if want := decoration.ReplaceAllString(c.Types[field.Name], ""); field.Type.String() != want {
				t.Errorf("%s: %s is %v, and in Flink %s", c.Name, field.Name, field.Type, want)
			}
		}
	}
}
