package sqlapp

import (
	"encoding/binary"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestTheExamplePrintsEachHoursRevenue(t *testing.T) {
	example, err := filepath.Abs("../../examples/sql/revenue")
	if err != nil {
		t.Fatal(err)
	}
	newShell(t).ok("run", example+".sql", "--input", example+".csv").prints(
		`{"window_start":"2026-01-05 09:00:00","category":"books","orders":2,"revenue":48.47}`,
		`{"window_start":"2026-01-05 09:00:00","category":"garden","orders":2,"revenue":56.50}`,
		`{"window_start":"2026-01-05 10:00:00","category":"books","orders":1,"revenue":24.80}`,
		`{"window_start":"2026-01-05 10:00:00","category":"toys","orders":3,"revenue":76.90}`)
}

func TestAFileIsTakenAsItWasSaved(t *testing.T) {
	s := newShell(t)
	saved, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+table("t", "n INT")+"\r\nSELECT n, 'é' AS e FROM t;\r\n")))
	s.write("my query.SQL", string(saved))
	s.stdin = "n\n10\n-1\n9\n10\n"
	s.ok("run --input -", "my query.SQL").prints(`{"n":-1,"e":"é"}`, `{"n":9,"e":"é"}`, `{"n":10,"e":"é"}`, `{"n":10,"e":"é"}`)
	s.run("describe", "my query.SQL").exits(2, "--app-id")
	s.ok("describe --app-id mine", "my query.SQL").mentions("mine-output")
}

func TestAMistakeIsShownInItsLine(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("t", "price INT"), "\tSELECT\tprise FROM t")
	s.run("describe q.sql").exits(1, "q.sql:2:9: ", `"price"`, "\n  SELECT  prise FROM t\n          ^\n")
	s.run("describe none.sql").exits(1, "cannot read none.sql")
}

func TestWrongUsageNamesTheFix(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("orders", "id INT"), table("returns", "id INT"), "SELECT id FROM orders UNION ALL SELECT id FROM returns")
	s.write("a.csv", "id", "1")
	for line, message := range map[string]string{
		"run q.sql":                                      "--input TABLE=FILE",
		"run q.sql --input a.csv":                        "as in orders=a.csv",
		"run q.sql --input order=a.csv":                  `did you mean "orders"?`,
		"run q.sql --input orders=a.csv":                 "add --input returns=FILE",
		"run q.sql --input orders=":                      "names no file",
		"run q.sql --input orders=- --input returns=-":   "only once",
		"run q.sql --demo":                               "--demo needs a generator",
		"run q.sql --input orders=a.csv returns=a.csv x": "which table x is for",
		"erase q.sql 1":                                  "erase does not work on a SQL file",
		"gen q.sql":                                      "gen does not work on a SQL file",
		"bench q.sql":                                    "bench does not work on a SQL file",
		"tail q.sql":                                     "needs a cluster",
	} {
		s.run(line).exits(2, message)
	}
}

func TestTablesTakeSeveralFilesOrNone(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("a", "id INT"), table("b", "id INT"), table("unread", "id INT"), "SELECT id FROM a UNION ALL SELECT id FROM b")
	s.write("day=1.csv", "id", "1")
	s.write("two.jsonl", `{"id":2}`)
	s.ok("run q.sql --input a=day=1.csv --input a=two.jsonl --input b=/dev/null --input unread=two.jsonl").
		exits(0, "No query reads the table unread").prints(`{"id":1}`, `{"id":2}`)
}

func TestEverySinkIsPrinted(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("t", "k STRING, n INT"), table("big", "n INT", "'format' = 'csv'"),
		table("late", "k STRING, total INT, PRIMARY KEY (k) NOT ENFORCED", "'connector' = 'upsert-kafka', 'key.format' = 'raw', 'value.format' = 'json'"),
		"CREATE TABLE hole (c BIGINT) WITH ('connector' = 'blackhole');",
		"INSERT INTO big SELECT n FROM t WHERE n > 1;",
		"INSERT INTO late SELECT k, SUM(n) FROM t GROUP BY k HAVING SUM(n) < 4;",
		"INSERT INTO hole SELECT COUNT(*) FROM t;",
		"INSERT INTO hole SELECT COUNT(*) FROM big;")
	s.write("t.csv", "k,n", "a,1", "b,2", "a,3")
	s.ok("run q.sql --input t.csv").exits(0, "big has 2 rows", "late has 1 row (--topic late-table", "hole has 2 rows").
		prints(`{"n":2}`, `{"n":3}`, `{"k":"b","total":2}`, `{"c":2}`, `{"c":3}`)
	s.ok("run q.sql --input t.csv --topic hole --partitions 3").prints(`{"c":2}`, `{"c":3}`)
	s.ok("run q.sql --input t.csv --topic big --meta").mentions(`"partition":0,`, `"value":{"n":3}`)
}

func TestARunOnFilesIgnoresServicesAndStarts(t *testing.T) {
	s := newShell(t)
	registry := "'avro-confluent.url' = 'http://" + s.broker() + "'" // which would not answer as one
	s.write("q.sql", table("t", "n INT, p AS PROCTIME()", "'format' = 'avro-confluent'", registry, "'scan.startup.mode' = 'latest-offset'"),
		table("sums", "n INT", "'format' = 'avro-confluent'", registry),
		"INSERT INTO sums SELECT SUM(n) FROM TUMBLE(TABLE t, DESCRIPTOR(p), INTERVAL '1' DAY) GROUP BY window_start, window_end")
	s.write("t.csv", "n", "7")
	s.ok("run q.sql --input t.csv").prints(`{"n":7}`)
}

func TestRowsComeInTheirFilesOrder(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("t", "s STRING"), "SELECT LISTAGG(s, '') AS joined FROM t")
	s.write("t.csv", strings.Split("sthequickbrown", "")...)
	s.ok("run q.sql --input t.csv").prints(`{"joined":"thequickbrown"}`)
}

func TestARowBringsItsTimestampAndHeaders(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("t", "n INT, written TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', headers MAP<STRING, BYTES> METADATA"),
		"SELECT written, CAST(headers['by'] AS STRING) AS who FROM t")
	s.write("t.jsonl", `{"n":1,"written":"2020-02-03 04:05:06.789Z","headers":{"by":"QW5u"}}`)
	s.ok("run q.sql --input t.jsonl").prints(`{"written":"2020-02-03 04:05:06.789Z","who":"Ann"}`)
}

func TestRejectsAreShownWithTheirLines(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("t", "n INT"+timed), "SELECT SUM(6 / n) AS total FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end")
	s.write("t.csv", "n,ts", "1,2026-01-05 12:00:00", "x,2026-01-05 12:00:00", "0,2026-01-05 12:00:00", "2,2026-01-05 09:00:00")
	s.ok("run q.sql --input t.csv").exits(0, "skipped 1 of 4 rows:\n  t.csv:3: ",
		"1 record could not be processed (--topic dlq prints all):\n  t.csv:4: {\"n\":0,", "1 record came too late (--topic late prints all):\n  t.csv:5: {\"n\":2,").
		prints(`{"total":6}`)
	s.write("t.jsonl", `{"n":3,"ts":"2026-01-05 12:00:00"}`, "", `{"n":`)
	s.ok("run q.sql --input t.jsonl").exits(0, "t.jsonl:3: ").prints(`{"total":2}`)
}

func TestRejectsBehindARepartitionAreShownAsRows(t *testing.T) {
	s := newShell(t)
	s.write("q.sql", table("t", "k STRING, n INT"+timed), "SELECT 6 / SUM(n) OVER (PARTITION BY k ORDER BY ts) AS share FROM t")
	s.write("t.csv", "k,n,ts", "a,0,2026-01-05 12:00:00", "a,2,2026-01-05 13:00:00", "a,5,2026-01-05 09:00:00")
	s.ok("run q.sql --input t.csv").exits(0, `"n":0`, `"n":5`).prints(`{"share":3}`)
	s.ok("run q.sql --input t.csv --topic late").mentions(`"n":5`)
}

func TestAProgramWithoutSQLLinksNone(t *testing.T) {
	const module = "github.com/weirstream/weir/"
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"cmd/cli", module+"apps/wordcount").Output()
	if err != nil {
		t.Fatal(err)
	}
	holds(t, string(listed), module+"processor\n")
	for name := range strings.FieldsSeq(string(listed)) {
		if strings.HasPrefix(name+"/", module+"sql/") {
			t.Errorf("it links %s", name)
		}
	}
}
