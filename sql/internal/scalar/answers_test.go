package scalar

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

// A question is a line of a file in testdata: an expression over the sample row, its type and its value, with tabs between.
type question struct {
	text, typeName, result string
	zone                   *time.Location
}

func readQuestions(tb testing.TB, name string) (questions []question) {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	zone := time.UTC
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSuffix(line, "\n")
		if name, ok := strings.CutPrefix(line, "# Zone: "); ok {
			zone = must(time.LoadLocation(name))
		}
		if line != "" && line[0] != '#' {
			fields := strings.Split(line, "\t")
			questions = append(questions, question{fields[0], fields[1], fields[2], zone})
		}
	}
	return questions
}

func ask(t *testing.T, name string) {
	for _, q := range readQuestions(t, name) {
		typeName, result := sample().answer(q.text, q.zone)
		same := result == q.result || typeName == "DOUBLE" && nearlyEqual(result, q.result)
		if typeName != q.typeName || !same {
			t.Errorf("%s\n got %s\t%.300s\nwant %s\t%s", q.text, typeName, result, q.typeName, q.result)
		}
	}
}

// nearlyEqual allows for the last bit, in which Go's and Java's sines and logarithms may differ.
func nearlyEqual(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= 5e-16*math.Abs(y)
}

func TestAnswersAreFlinks(t *testing.T)            { ask(t, "flink.txt") }
func TestAnswersThatFlinkDoesNotGive(t *testing.T) { ask(t, "weir.txt") }

func FuzzCheckAndEvaluate(f *testing.F) {
	for _, q := range append(readQuestions(f, "flink.txt"), readQuestions(f, "weir.txt")...) {
		f.Add(q.text)
	}
	zone := must(time.LoadLocation("America/Sao_Paulo"))
	f.Fuzz(func(t *testing.T, text string) {
		e, err := sample().check(text, zone)
		if err == nil {
			checkEvaluation(t, sample(), e)
		}
	})
}

// checkEvaluation tests what must hold for any expression.
func checkEvaluation(t *testing.T, input table, e *Expr) {
	t.Helper()
	text := e.Format(func(i int) string { return input.Fields[i].Name })
	v, err := input.eval(e)
	if err != nil {
		if !e.Has(MayFail) {
			t.Errorf("%s is said not to fail, but: %v", text, err)
		}
		return
	}
	result := types.RowOf(types.Field{Type: e.Type})
	if stored := result.Field(result.RowValue(v), 0); stored != v {
		t.Errorf("%s is %+v, which a row of %v holds as %+v", text, v, e.Type, stored)
	}
	show(e.Type, v)
}
