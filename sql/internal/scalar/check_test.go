package scalar

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func columnName(i int) string { return sample().Fields[i].Name }

func TestWhatThePlannerSees(t *testing.T) {
	for text, want := range map[string]string{
		"i BETWEEN 1 AND 2 + 3":                       "i >= 1 AND i <= 5",
		"INTERVAL '90' SECOND + ts":                   "ts + INTERVAL '90' SECOND",
		"TIMESTAMPADD(MINUTE, -120, ts)":              "ts + INTERVAL '-2' HOUR",
		"price > 100 AND NOT (yes OR nb)":             "price > 100.00 AND NOT (yes OR nb)",
		"i - (bi - 1) * -(i + 1)":                     "i - (bi - 1) * (-(i + 1))",
		"vc IN ('a', s, 'it''s')":                     "vc IN ('a', 'it''s') OR vc = s",
		"CASE i WHEN 1 THEN r.y END":                  "CASE WHEN i = 1 THEN r.y ELSE NULL END",
		"HOUR(FLOOR(ts TO DAY)) < d":                  "CAST(EXTRACT(HOUR FROM FLOOR(ts TO DAY)) AS DOUBLE) < d",
		"dt > '2024-1-1'":                             "dt > DATE '2024-01-01'",
		"TRIM(tags[1]) NOT LIKE '!%' ESCAPE '!'":      "NOT TRIM(BOTH ' ' FROM tags[1]) LIKE '!%' ESCAPE '!'",
		"CASE WHEN yes THEN 1 ELSE 1 / 0 END IS NULL": "CASE WHEN yes THEN 1 ELSE 1 / 0 END IS NULL",
	} {
		if got := sample().mustCheck(t, text).Format(columnName); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestTraits(t *testing.T) {
	for want, texts := range map[Traits][]string{
		0: {
			"MOD(bi, 123) = 0", "i / 2", "0.908 * bi", "price / 3", "ts - INTERVAL '4' SECOND", "TIMESTAMPADD(DAY, 1, ts)", "CAST(i AS BIGINT)", "TRY_CAST(s AS INT)",
			"DATE_FORMAT(ts, 'HH')", "REGEXP_EXTRACT(s, 'a')", "LOWER(s) IN ('a', 'b')", "SPLIT_INDEX(s, '/', 3)", "s LIKE 'a%'", "JSON_VALUE(js, '$.a')", "wide > tiny",
		},
		MayFail:  {"i + 1", "MOD(i, neg)", "i / -1", "wide * wide", "CAST(s AS INT)", "CAST(bi AS INT)", "s LIKE vc", "ts + INTERVAL '1' MONTH", "s || s", "1 / 0"},
		Volatile: {"PROCTIME()", "RAND(1)", "UUID()", "CURRENT_DATE", "UNIX_TIMESTAMP()", "CURRENT_WATERMARK(ts)"},
	} {
		for _, text := range texts {
			if got := sample().mustCheck(t, text).all; got != want {
				t.Errorf("%s has the traits %b, want %b", text, got, want)
			}
		}
	}
}

func TestTheZoneIsPartOfTheMeaningOnlyWhereItMatters(t *testing.T) {
	tokyo := must(time.LoadLocation("Asia/Tokyo"))
	for text, want := range map[string]bool{
		"HOUR(ltz)": true, "CAST(ltz AS DATE)": true, "CAST(ARRAY[ltz] AS STRING)": true, "FLOOR(ltz TO DAY)": true, "DATE_FORMAT(ltz, 'HH')": true,
		"FROM_UNIXTIME(i)": true, "UNIX_TIMESTAMP(s)": true, "ltz > ts": true, "CURRENT_DATE": true,
		"HOUR(ts)": false, "ltz + INTERVAL '1' DAY": false, "EXTRACT(EPOCH FROM ltz)": false, "DATE_FORMAT(ts, 'HH')": false, "NOW()": false,
	} {
		if got := sample().mustCheck(t, text).Meaning(columnName) != must(sample().check(text, tokyo)).Meaning(columnName); got != want {
			t.Errorf("whether %s depends on the zone is %v, want %v", text, got, want)
		}
	}
}

func TestAssign(t *testing.T) {
	for _, c := range [][3]string{
		{"s", "CHAR(2)", "'Hello, World'"},
		{"vc", "CHAR(5)", "'abc'"},
		{"price", "DECIMAL(4, 1)", "123.5"},
		{"r", "ROW<a BIGINT, b STRING>", "(1, NULL)"},
		{"ARRAY[ROW(ti, s)]", "ARRAY<ROW<a DOUBLE, b VARCHAR(1)>>", "[(7.0, 'Hello, World')]"},
		{"NULL", "MAP<INT, DATE>", "NULL"},
		{"bi", "INT", "CAST(9000000000 AS INT): the number does not fit INT"},
		{"price", "INT", "DECIMAL(10, 2) does not become INT by itself: use CAST"},
		{"i", "STRING", "INT does not become STRING by itself: use CAST"},
		{"r", "ROW<a INT>", "ROW<`x` INT, `y` STRING> cannot be cast to ROW<`a` INT>"},
	} {
		to, v := sample().mustCheck(t, "CAST(NULL AS "+c[1]+")").Type, types.Null
		e, err := sample().scope(nil).Assign(sample().mustCheck(t, c[0]), to)
		if err == nil {
			v, err = sample().eval(e)
		}
		got := show(to, v)
		if err != nil {
			got = err.Error()
		}
		if got != c[2] {
			t.Errorf("%s as %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestUsersFunctions(t *testing.T) {
	s := sample().scope(nil)
	s.Functions = map[string]Function{"ABS": {Parameters: []*types.Type{types.DoubleType}, Result: types.DoubleType, Call: func(args []value) (value, error) {
		if args[0].Null {
			panic("no value")
		}
		return types.FloatValue(2 * args[0].Float()), nil
	}}}
	if v := must(sample().eval(must(s.Check(must(parse("abs(neg)")))))); v.Float() != -14 {
		t.Errorf("got %v, want -14", v.Float())
	}
	_, panicked := sample().eval(must(s.Check(must(parse("abs(NULL)")))))
	_, refused := s.Check(must(parse("abs(s)")))
	if got, want := fmt.Sprint(panicked, "; ", refused), "ABS(NULL): panic: no value; ABS takes (DOUBLE), not (STRING)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnErrorIsAtItsCause(t *testing.T) {
	const text = "1 + UPPER(LOWR(s))"
	_, err := sample().check(text, nil)
	if placed := (*syntax.Error)(nil); !errors.As(err, &placed) || int(placed.Pos) != strings.Index("SELECT "+text, "LOWR") {
		t.Errorf("got %#v", err)
	}
}

func TestShortTextsCannotStandForHugeExpressions(t *testing.T) {
	for _, form := range []string{"NULLIF(%s, 1)", "CASE %s WHEN 1 THEN 2 WHEN 2 THEN 1 END", "IF(%s BETWEEN 1 AND 2, 1, 2)", "IF(%s IN (i, neg), 1, 2)"} {
		text := "i"
		for range 50 {
			text = fmt.Sprintf(form, text)
		}
		if _, err := sample().check(text, nil); err == nil || err.Error() != errTooManyParts.Error() {
			t.Errorf("%s, nested: got %v", form, err)
		}
	}
	for _, text := range []string{"REPEAT('a', 16000000)", "CAST('a' AS CHAR(16000000))", "LPAD('', 16000000, 'a')"} {
		if e := sample().mustCheck(t, text); e.Op == ConstantOp || len(must(sample().eval(e)).S) != 16_000_000 {
			t.Errorf("%s was made while checking, or is wrong", text)
		}
	}
}

func TestALongListIsOneLookup(t *testing.T) {
	var list strings.Builder
	for n := range 5000 {
		fmt.Fprintf(&list, "%d, ", 2*n+1)
	}
	for subject, want := range map[string]string{"i": "TRUE", "zero": "NULL", "CAST(i AS DOUBLE)": "TRUE", "price": "NULL"} {
		e := sample().mustCheck(t, subject+" IN ("+list.String()+"NULL)")
		if got := show(e.Type, must(sample().eval(e))); e.Op != "IN" || got != want {
			t.Errorf("%s: got %s by %s, want %s", subject, got, e.Op, want)
		}
	}
}

var withoutAllocations = []string{
	"0.908 * bi > 1000000", "price * i * (1 - tiny)", "price / 3", "MOD(bi, 123) = 0", "ROUND(price, 1)", "CAST(price AS DOUBLE) / 4", "HOUR(ts) >= 8 AND YEAR(ts) < 2030",
	"SPLIT_INDEX(link, '/', 3)", "SUBSTRING(u, 2, 4)", "LOWER(vc) IN ('apple', 'abc')", "link LIKE '%example%'", "CASE i WHEN 0 THEN ts0 ELSE ts END - INTERVAL '4' SECOND",
}

func TestCommonExpressionsAllocateNothing(t *testing.T) {
	for _, text := range withoutAllocations {
		eval, in := sample().compile(sample().mustCheck(t, text))
		if n := testing.AllocsPerRun(10, func() { must(eval(in)) }); n > 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, text := range append(withoutAllocations, "DATE_FORMAT(ts, 'yyyy-MM-dd')", "REGEXP_EXTRACT(link, '(&|^)channel_id=([^&]*)', 2)", "JSON_VALUE(js, '$.b.z')") {
		b.Run(text, func(b *testing.B) {
			eval, in := sample().compile(sample().mustCheck(b, text))
			for b.Loop() {
				must(eval(in))
			}
		})
	}
}

// Each function is given arguments of all types, and values at their edges.
func TestNoCallPanicsOrFailsUnannounced(t *testing.T) {
	var operands []*Expr
	for _, text := range strings.Split(`NULL; 0; -1; 2; 2147483647; -9223372036854775808; 9223372036854775807; 1e308; -0e0; 0e0 / 0; 1e0 / 0;
		99999999999999999999999999999999999999; -.99999999999999999999999999999999999999; ''; 'a'; '$'; '('; '%s%d'; 'UTF-16'; x'ff'; DATE '9999-12-31';
		TIMESTAMP '0000-01-01 00:00:00'; TIME '23:59:59.999'; INTERVAL '9999' YEAR; INTERVAL '-3000000' DAY; INTERVAL '0.001' SECOND; ARRAY[NULL]; MAP[NULL, ts9]; ROW(ltz)`, ";") {
		operands = append(operands, sample().mustCheck(t, text))
	}
	for i, f := range sample().Fields {
		operands = append(operands, Column(i, f.Type))
	}
	r, s := rand.New(rand.NewPCG(5, 6)), sample().scope(must(time.LoadLocation("America/Sao_Paulo")))
	allUnits := slices.Concat(slices.Sorted(maps.Keys(units)), slices.Sorted(maps.Keys(fineUnits)), []string{"EPOCH", "DOW"})
	for _, name := range slices.Sorted(maps.Keys(builtIn)) {
		for range 1500 {
			c := s.call(name)
			for range r.IntN(4) + r.IntN(2) {
				c.args = append(c.args, operands[r.IntN(len(operands))])
			}
			if slices.Contains([]string{"EXTRACT", "FLOOR", "TIMESTAMPADD", "TIMESTAMPDIFF", "CEIL"}, name) {
				c.words = []string{allUnits[r.IntN(len(allUnits))]}
			}
			if e, err := builtIn[name](c); err == nil {
				checkEvaluation(t, sample(), e)
			}
		}
	}
	for _, from := range operands {
		for _, to := range operands {
			if e, err := s.Cast(from, to.Type); err == nil {
				checkEvaluation(t, sample(), e)
			}
			if common := Common(from.Type, to.Type); common != nil && must(s.Assign(from, common)).Has(MayFail) {
				t.Errorf("%v may fail to become %v", from.Type, common)
			}
		}
	}
}
