package cli

import (
	"net"
	"strings"
	"testing"
)

func TestWrongUsageNamesTheFix(t *testing.T) {
	s := newShell(t)
	for command, fix := range map[string]string{
		"frobnicate":                          "unknown command",
		"run":                                 "name an app: sums, bare",
		"run sum":                             "the apps are sums, bare",
		"run sums":                            "--input FILE\n  weir run sums --demo\n  weir run sums --brokers",
		"run sums a.txt":                      "--input FILE",
		"run sums --input a --demo":           "not both",
		"run sums --input a --brokers b:1":    "'weir load'",
		"run sums --input a --rate 5":         "goes with --demo",
		"run sums --input a --encoding runic": "unknown encoding",
		"run sums --input a --topic nope":     "input, output, dlq",
		"run sums --demo --drain":             "has no end",
		"run sums --demo --set size=3":        "the app has factor",
		"run sums --demo --memory lots":       `--memory: "lots" is not a size`,
		"run sums --demo --app-id a/b":        "Kafka cannot take",
		"run sums --demo --topics in=a":       `--topics names "in"`,
		"run sums --nonsense":                 "unknown flag",
		"run bare --demo":                     "set the Generator",
		"run bare --input a":                  "set the Parser",
		"load sums a":                         "give --brokers",
		"load sums --brokers localhost":       "is not HOST:PORT",
		"gen sums --skew 5.1":                 "from 0 to 5",
		"gen sums --skew NaN":                 "from 0 to 5",
		"gen sums --keys 0":                   "from 1 to",
		"gen sums --count -1":                 "above 0",
		"gen sums --rate 9..1":                "rising range",
		"tail sums --from yesterday":          "earliest, latest",
		"describe sums --format dot":          "text or mermaid",
		"describe sums extra":                 `unexpected argument "extra"`,
		"broker --port 70000":                 "--port",
	} {
		if out := s.start(strings.Fields(command)...).exits(exitUsage, fix, "--help"); out != "" {
			t.Errorf("%s printed %q", command, out)
		}
	}
}

func TestAProgramWithOneAppNeedNotNameIt(t *testing.T) {
	p := &program{apps: []App{sums()}}
	for _, args := range [][]string{{"sums", "file"}, {"file"}} {
		if app, rest, err := p.findApp(args); err != nil || app.Name != "sums" || len(rest) != 1 || rest[0] != "file" {
			t.Errorf("%q: got %q, %q, %v", args, app.Name, rest, err)
		}
	}
}

func TestDescribe(t *testing.T) {
	s := newShell(t)
	s.same(s.ok("describe", "bare", "--app-id", "x", "--topics", "input=orders"),
		"bare", "",
		"Stage input",
		"  read input    -> write copies",
		"  write copies  -> x-copies", "",
		"Topics",
		"  orders    input",
		"  x-copies  output",
		"  x-dlq     dead letters")
	s.same(s.ok("describe", "bare", "--format", "mermaid"),
		"flowchart TD",
		`  subgraph stage0["stage input"]`,
		`    n0("read input")`,
		`    n1("write copies")`,
		"  end",
		`  t0[["bare-input"]]`,
		"  t0 --> n0",
		`  t1[["bare-copies"]]`,
		"  n1 --> t1",
		"  n0 --> n1")
	text := s.ok("describe", "sums")
	for _, part := range []string{"totals  in stage totals", "sums-totals-changelog", "factor  1  multiplies each number"} {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
	s.same(mermaidText("\"]<b>#\n"), `"#34;]#60;b#62;#35;\n"`)
}

func TestBrokerServesOnLoopbackUntilSignalled(t *testing.T) {
	s := newShell(t)
	j := s.start("broker", "--port", "0")
	j.awaitOutput("}\n")
	address := parseLines[map[string]string](t, j.stdout.String())[0]["brokers"]
	host, port, _ := net.SplitHostPort(address)
	if !net.ParseIP(host).IsLoopback() {
		t.Fatalf("it listens on %s", address)
	}
	s.ok("gen", "sums", "--count", "1", "--brokers", address)
	s.start("broker", "--port", port).exits(exitFailure, "give another --port")
	j.signal()
	j.exits(exitSuccess)
}

func TestVersionAndCompletion(t *testing.T) {
	s := newShell(t)
	if v := parseLines[versions](t, s.ok("version")); !strings.HasPrefix(v[0].Go, "go") {
		t.Errorf("got %v", v)
	}
	s.same(s.ok("__complete", "run", ""), "sums", "bare", ":4")
	if script := s.ok("completion", "bash"); !strings.Contains(script, "__start_weir") {
		t.Errorf("got %.200s", script)
	}
}
