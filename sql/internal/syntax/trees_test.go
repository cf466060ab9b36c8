package syntax

import (
	"os"
	"strings"
	"testing"
)

// transcript returns the cases of a file in testdata. Each is a text, " → " and what is expected.
func transcript(t testing.TB, name string) (cases [][2]string) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(content), "\n  → ", " → ")) {
		if line == "\n" || line[0] == '#' {
			continue
		}
		text, want, found := strings.Cut(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n"), " → ")
		if !found {
			t.Fatalf("%q lacks an arrow", line)
		}
		cases = append(cases, [2]string{text, want})
	}
	return cases
}

func mustParse(t *testing.T, text string) []Statement {
	t.Helper()
	statements, err := Parse(text)
	if err != nil {
		t.Fatal(Explain("text", text, err))
	}
	return statements
}

func firstItem(t *testing.T, text string) Item {
	t.Helper()
	return mustParse(t, "SELECT "+text)[0].(*Query).Body.(*Select).Items[0]
}

func TestTrees(t *testing.T) {
	for name, tree := range map[string]func(*testing.T, string) string{
		"statements":  func(t *testing.T, text string) string { return showEach(mustParse(t, text), "; ") },
		"expressions": func(t *testing.T, text string) string { return showEach([]Item{firstItem(t, text)}, "") },
		"tables": func(t *testing.T, text string) string {
			return showEach([]Table{mustParse(t, "SELECT * FROM "+text)[0].(*Query).Body.(*Select).From}, "")
		},
		"types": func(t *testing.T, text string) string {
			return showEach([]*TypeName{firstItem(t, "CAST(a AS "+text+")").Expr.(*Cast).Type}, "")
		},
	} {
		for _, c := range transcript(t, name) {
			t.Run(name, func(t *testing.T) {
				if got := tree(t, c[0]); got != c[1] {
					t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
				}
			})
		}
	}
}

func TestSpaceAndComments(t *testing.T) {
	for text, want := range map[string]string{
		"":            "",
		"; -- none\n": "",
		"\uFEFF-- a\r\nSELECT/* b\r\n*/1--c\r;;\r\nSELECT\t'--', '/*' /**/": "Select{Items:[1]}; Select{Items:['--', '/*']}",
	} {
		if got := showEach(mustParse(t, text), "; "); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestKeywordsAsNames(t *testing.T) {
	for name := range strings.FieldsSeq(`plan state final status page rate temp day d dateTime user value key time timestamp date year count
		start end left right limit offset window partition over filter rows range row map interval cast exists watermark primary
		constraint unique comment metadata lateral unnest descriptor escape similar leading both desc first current set for to any`) {
		mustParse(t, strings.ReplaceAll(`
			CREATE TABLE @ (@ INT, key INT, @ AS @ + 1, WATERMARK FOR @ AS @, PRIMARY KEY (@) NOT ENFORCED);
			SELECT @, t.@, @.@ AS @, TRIM(@), SUM(@) OVER (PARTITION BY @ ORDER BY @), CASE @ WHEN @ THEN @ ELSE @ END
			FROM @ AS @ JOIN @ ON @ = @ WHERE @ BETWEEN @ AND @ OR @ IN (@) GROUP BY @ ORDER BY @ DESC`, "@", name))
		if got, want := showEach([]Item{firstItem(t, name+" - 1")}, ""), "-("+name+", 1)"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestChildrenAndTheirPositions(t *testing.T) {
	for text, want := range map[string]string{
		"f(a + b, -1) FILTER (WHERE c) OVER (PARTITION BY d ORDER BY e ROWS 2 PRECEDING)": "+-cde2",
		"f(a NOT IN (b), (c).d, e[1], g[1].h)":                                            "Nc[h",
		"g[1].h":                                                                          "[",
		"CAST(a AS INT)":                                                                  "a",
		"a IN (SELECT b)":                                                                 "a",
		"EXISTS (SELECT b)":                                                               "",
		"a.b":                                                                             "",
	} {
		var got []byte
		for _, child := range Children(firstItem(t, text).Expr) {
			got = append(got, ("SELECT " + text)[child.At()])
		}
		if string(got) != want {
			t.Errorf("the children of %s are at %q, want %q", text, got, want)
		}
	}
}
