package syntax

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestErrors(t *testing.T) {
	for _, c := range transcript(t, "errors") {
		before, after, _ := strings.Cut(c[0], "‸")
		_, err := Parse(before + after)
		mistake, ok := errors.AsType[*Error](err)
		if !ok || int(mistake.Pos) != len(before) || !strings.Contains(mistake.Message+"∎", c[1]) {
			t.Errorf("%s\nwant %s\n got %v", c[0], c[1], Explain("text", before+after, err))
		}
	}
}

func TestExplain(t *testing.T) {
	long := strings.Repeat("a", 500)
	for text, want := range map[string]string{
		"‸":                     "1:1: bad\n\n^",
		"\uFEFFab‸c":            "1:3: bad\nabc\n  ^",
		"a\r\nb\n\tc ‸d\r\ne":   "3:4: bad\n\tc d\n\t  ^",
		"'é日本e\u0301' ‸x":       "1:9: bad\n'é日本e\u0301' x\n         ^",
		"\x1b‸x":                "1:2: bad\n\uFFFDx\n ^",
		long + "‸" + long + "b": "1:501: bad\n…" + long[:120] + "…\n" + strings.Repeat(" ", 61) + "^",
	} {
		before, after, _ := strings.Cut(text, "‸")
		if got := Explain("q.sql", before+after, Errorf(Pos(len(before)), "bad")).Error(); got != "q.sql:"+want {
			t.Errorf("got\n%s\nwant\nq.sql:%s", got, want)
		}
	}
	for _, err := range []error{nil, io.EOF} {
		if got := Explain("q.sql", "", err); fmt.Sprint(got) != fmt.Sprint(err) {
			t.Errorf("%v became %v", err, got)
		}
	}
}

func wantRefusal(t *testing.T, text, want string) {
	t.Helper()
	_, err := Parse(text)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.60s…: got %v, want %q", text, err, want)
	}
}

func TestLimitsOfDepth(t *testing.T) {
	for _, form := range [][4]string{
		{"SELECT ", "(", "1", ")"},
		{"SELECT ", "f(", "1", ")"},
		{"SELECT ", "a + (", "1", ")"},
		{"SELECT ", "a[", "1", "]"},
		{"SELECT ", "NOT ", "a"},
		{"SELECT ", "- ", "a"},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END"},
		{"SELECT ", "(SELECT ", "1", ") + 1"},
		{"", "(", "SELECT 1", ")"},
		{"", "WITH a AS (", "SELECT 1", ") SELECT 1"},
		{"SELECT * FROM ", "(SELECT * FROM ", "t", ")"},
		{"SELECT * FROM ", "(", "t", " CROSS JOIN t)"},
		{"SELECT 1 GROUP BY ", "GROUPING SETS (", "a", ")"},
	} {
		nested := func(n int) string { return form[0] + strings.Repeat(form[1], n) + form[2] + strings.Repeat(form[3], n) }
		mustParse(t, nested(MaxDepth))
		wantRefusal(t, nested(MaxDepth+1), "nested more than 200 deep")
	}
	wantRefusal(t, "SELECT CAST(a AS "+strings.Repeat("ARRAY<", MaxDepth), "nested more than")
	wantRefusal(t, "SELECT CAST(a AS INT"+strings.Repeat(" ARRAY", MaxDepth), "nested more than")
	wantRefusal(t, strings.Repeat("(", MaxText), "nested more than")
}

func TestLimitsOfLength(t *testing.T) {
	for _, link := range []string{" + t.a", " || a", " IS NULL", "[1]", ".a", " UNION SELECT a + 1", " INTERSECT SELECT 1"} {
		mustParse(t, "SELECT a"+strings.Repeat(link, MaxChain))
		wantRefusal(t, "SELECT a"+strings.Repeat(link, MaxChain+1), "more than 1000 operators")
	}
	for _, link := range []string{", t", " JOIN t ON t.a = u.a + 1"} {
		mustParse(t, "SELECT * FROM t"+strings.Repeat(link, MaxChain))
		wantRefusal(t, "SELECT * FROM t"+strings.Repeat(link, MaxChain+1), "more than 1000 operators")
	}
	sum := strings.Repeat(" + 1", MaxChain)
	mustParse(t, "SELECT f(a"+sum+", a"+sum+")")
	wantRefusal(t, "SELECT (a"+sum+")"+sum, "more than 1000 operators")

	const many = 10 * MaxChain
	for _, text := range []string{"a" + strings.Repeat(" AND a", many), "a" + strings.Repeat(" OR a = 1", many), "a IN (" + strings.Repeat("1, ", many-1) + "1)"} {
		if got := len(Children(firstItem(t, text).Expr)); got != many+1 {
			t.Errorf("%.20s… has %d children, want %d", text, got, many+1)
		}
	}
	mustParse(t, strings.Repeat(" ", MaxText))
	wantRefusal(t, strings.Repeat(" ", MaxText+1), "the limit is 1048576")
	wantRefusal(t, "SELECT "+strings.Repeat("CASE a WHEN 1, 2 THEN ", 50)+"1"+strings.Repeat(" END", 50), "too large")
	wantRefusal(t, "SELECT '\xff'", "not valid UTF-8")
}

func FuzzParse(f *testing.F) {
	for name, prefix := range map[string]string{"statements": "", "errors": "", "expressions": "SELECT ", "tables": "SELECT * FROM "} {
		for _, c := range transcript(f, name) {
			f.Add(prefix + strings.Replace(c[0], "‸", "", 1))
		}
	}
	f.Fuzz(parseAnything)
}

// Each rule must cope with the end of the text at any point, as that is what it sees after an error.
func TestEveryPrefix(t *testing.T) {
	for name, prefix := range map[string]string{"statements": "", "expressions": "SELECT ", "tables": "SELECT * FROM ", "types": "SELECT CAST(a AS "} {
		for _, c := range transcript(t, name) {
			for i := range c[0] {
				parseAnything(t, prefix+c[0][:i])
			}
		}
	}
}

func parseAnything(t *testing.T, text string) {
	statements, err := Parse(text)
	if err == nil {
		showEach(statements, "") // which panics at a node that is missing
		return
	}
	mistake, ok := errors.AsType[*Error](err)
	if !ok || mistake.Pos < 0 || int(mistake.Pos) > len(text) || !strings.HasSuffix(Explain("text", text, err).Error(), "^") {
		t.Fatalf("%q gives %#v", text, err)
	}
}
