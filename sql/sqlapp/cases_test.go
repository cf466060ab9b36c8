package sqlapp

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

var allCases = flag.Bool("cases.all", false, "run every one of Flink's cases and of Nexmark's queries, and not a sample")

// sample picks the same few each time, unless all are asked for.
func sample[T any](items []T, few int) []T {
	if *allCases {
		return items
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:few]
}

// A flinkCase is a query, with the rows that Flink gave for it.
type flinkCase struct {
	Name, SQL string
	Inputs    map[string]string
	Rows      []json.RawMessage
}

func fixture(t *testing.T, path string) string {
	text, err := os.ReadFile(testrig.Fixture(t, "sql/"+path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func flinkCases(t *testing.T) (cases []flinkCase) {
	for line := range strings.Lines(fixture(t, "cases.jsonl")) {
		var c flinkCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

var zeroFraction = regexp.MustCompile(`(:\d\d(\.\d*[1-9])?)\.?0*(Z?)$`)

// canonical spells rows so that equal numbers and equal times are equal text, and sorts them.
func canonical[Row ~string | ~[]byte](rows []Row) (spelled []string) {
	for _, row := range rows {
		var text strings.Builder
		decoder := json.NewDecoder(strings.NewReader(string(row)))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token := token.(type) {
			case json.Number:
				number, _ := new(big.Rat).SetString(token.String())
				fmt.Fprint(&text, number.RatString(), " ")
			case string:
				fmt.Fprintf(&text, "%q ", zeroFraction.ReplaceAllString(token, "$1"))
			default:
				fmt.Fprint(&text, token, " ")
			}
		}
		spelled = append(spelled, text.String())
	}
	slices.Sort(spelled)
	return spelled
}

func TestTheCasesGiveFlinksRows(t *testing.T) {
	for _, c := range sample(flinkCases(t), 8) {
		for _, partitions := range []string{"1", "4"} {
			t.Run(c.Name+"/"+partitions, func(t *testing.T) {
				s, args := newShell(t), []string{"--partitions", partitions}
				s.write("q.sql", c.SQL)
				for table, path := range c.Inputs {
					args = append(args, "--input", table+"="+testrig.Fixture(t, "sql/"+path))
				}
				o := s.ok("run q.sql", args...)
				if got, want := canonical(o.lines()), canonical(c.Rows); !slices.Equal(got, want) || strings.Contains(o.stderr, "record") {
					t.Errorf("got\n%.600s\nwant\n%.600s\n%s", fmt.Sprint(got), fmt.Sprint(want), o.stderr)
				}
			})
		}
	}
}

// The cases made from Nexmark's queries have other names for their columns, but as many rows.
func TestNexmarksFilesRunAsWritten(t *testing.T) {
	counts := map[string]int{}
	for _, c := range flinkCases(t) {
		counts[strings.TrimPrefix(c.Name, "nexmark_")] = len(c.Rows)
	}
	filled := strings.NewReplacer("${BOOTSTRAP_SERVERS}", "localhost:9092", "${NEXMARK_TABLE}", "kafka", "A.dateTime AS", "A.`dateTime` AS")
	for _, query := range append(sample(strings.Fields("q0 q1 q2 q3 q4 q5 q7 q8 q9 q11 q12 q15 q16 q17 q18 q19 q20 q21 q22 q23"), 3), "q14") {
		t.Run(query, func(t *testing.T) {
			s := newShell(t)
			s.write("q.sql", filled.Replace(fixture(t, "nexmark/ddl_kafka.sql")+fixture(t, "nexmark/ddl_views.sql")+fixture(t, "nexmark/"+query+".sql")))
			o := s.ok("run q.sql --input", testrig.Fixture(t, "sql/data/nexmark.jsonl"))
			want, known := counts[query]
			if got := len(o.lines()); got == 0 || known && got != want || o.stderr != "" {
				t.Errorf("%d rows, and Flink gave %d:\n%s", got, want, o.stderr)
			}
		})
	}
}
