package patterns_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/processor/processortest"
)

type (
	record  = processor.Record[string, int64]
	pattern = patterns.Pattern[int64]
	match   = patterns.Match[int64]
)

var (
	input    = processor.NewTopic("input", codec.String, codec.Int64)
	tooLate  = processor.NewTopic("too-late", codec.String, codec.Int64)
	matches  = processor.NewTopic("matches", codec.String, codec.JSON[match]()).StampEventTime()
	timeouts = processor.NewTopic("timeouts", codec.String, codec.JSON[match]()).StampEventTime()
	partials = kstore.Define("partials", codec.String, codec.Int64)

	a, b, c, d = is("a"), is("b"), is("c"), is("d")
	errBad     = errors.New("bad")
)

func finding(p pattern) func(*processor.Topology) {
	return func(t *processor.Topology) {
		found, timedOut, late := patterns.Find(input.Read(t), partials, p)
		found.To(matches)
		timedOut.To(timeouts)
		late.To(tooLate)
	}
}

// A word such as "b2" stands for the value 100*'b' + 2. They come a millisecond apart.
func words(text string) (records []record) {
	for i, word := range strings.Fields(text) {
		value := 100 * int64(word[0])
		if len(word) > 1 {
			value += int64(word[1] - '0')
		}
		records = append(records, record{Key: "k", Value: value, Time: 1000 + int64(i)})
	}
	return records
}

func is(letters string) func(int64) bool {
	return func(v int64) bool { return strings.ContainsRune(letters, rune(v/100)) }
}

func read(driver *processortest.Driver, topic processor.Topic[string, match]) string {
	var all []string
	for _, m := range processortest.Read(driver, topic) {
		var text []string
		for _, e := range m.Value.Events {
			text = append(text, strings.TrimSuffix(fmt.Sprintf("%c%d", rune(e.Value/100), e.Value%100), "0"))
		}
		all = append(all, strings.Join(text, " "))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func run(t *testing.T, define func(*processor.Topology), records []record, with ...processortest.Option) *processortest.Driver {
	driver := processortest.New(t, define, with...)
	processortest.Send(driver, input, records...)
	driver.Drain()
	return driver
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// The inputs and results are those of the page "FlinkCEP" in Flink's documentation.
func TestTheCasesOfFlinksDocumentation(t *testing.T) {
	first := patterns.Begin("a", a)
	loop, inner := first.FollowedByAny("b", b).OneOrMore(), patterns.Begin("c", c).FollowedBy("a", a).OneOrMore()
	run3 := patterns.Begin("b", b).OneOrMore().Consecutive().Next("c", c)
	greedy := patterns.Begin("x", is("abc")).Next("y", is("bc")).Next("c", c).OneOrMore().Greedy().Next("d", d)
	for _, test := range []struct {
		name        string
		pattern     pattern
		input, want string
	}{
		{"until", first.OneOrMore().Until(b), "a1 c a2 b a3", "a1, a1 a2, a2, a3"},
		{"strict", first.Next("b", b), "a c b1 b2", ""},
		{"relaxed", first.FollowedBy("b", b), "a c b1 b2", "a b1"},
		{"non-deterministic", first.FollowedByAny("b", b), "a c b1 b2", "a b1, a b2"},
		{"a strict loop", loop.Consecutive().Next("c", c), "a b1 d1 b2 d2 b3 c", "a b3 c"},
		{"a relaxed loop", loop.FollowedBy("c", c), "a b1 d1 b2 d2 b3 c", "a b1 b2 b3 c, a b1 b2 c, a b1 c, a b2 b3 c, a b2 c, a b3 c"},
		{"a non-deterministic loop", loop.AllowCombinations().FollowedBy("c", c), "a b1 d1 b2 d2 b3 c",
			"a b1 b2 b3 c, a b1 b2 c, a b1 b3 c, a b1 c, a b2 b3 c, a b2 c, a b3 c"},
		{"consecutive", inner.Consecutive().FollowedBy("b", b), "c d a1 a2 a3 d a4 b", "c a1 a2 a3 b, c a1 a2 b, c a1 b"},
		{"not consecutive", inner.FollowedBy("b", b), "c d a1 a2 a3 d a4 b", "c a1 a2 a3 a4 b, c a1 a2 a3 b, c a1 a2 b, c a1 b"},
		{"no skip", run3, "b1 b2 b3 c", "b1 b2 b3 c, b2 b3 c, b3 c"},
		{"skip to next", run3.SkipToNext(), "b1 b2 b3 c", "b1 b2 b3 c, b2 b3 c, b3 c"},
		{"skip past last", run3.SkipPastLast(), "b1 b2 b3 c", "b1 b2 b3 c"},
		{"skip to first", run3.SkipToFirst("b"), "b1 b2 b3 c", "b1 b2 b3 c, b2 b3 c, b3 c"},
		{"skip to last", run3.SkipToLast("b"), "b1 b2 b3 c", "b1 b2 b3 c, b3 c"},
		{"greedy", greedy, "a b c1 c2 c3 d", "a b c1 c2 c3 d, b c1 c2 c3 d, c1 c2 c3 d"},
		{"greedy, skip to first", greedy.SkipToFirst("c"), "a b c1 c2 c3 d", "a b c1 c2 c3 d, c1 c2 c3 d"},
		{"a loop at the end", first.FollowedBy("b", b).OneOrMore(), "a b1 b2 b3", "a b1, a b1 b2, a b1 b2 b3"},
		{"a loop at the end, skip to next", first.FollowedBy("b", b).OneOrMore().SkipToNext(), "a b1 b2 b3", "a b1"},
	} {
		expect(t, test.name, read(run(t, finding(test.pattern), words(test.input)), matches), test.want)
	}
}

func TestWhatADeadlineEnds(t *testing.T) {
	first := patterns.Begin("a", a).Within(3 * time.Millisecond)
	for _, test := range []struct {
		name                     string
		pattern                  pattern
		input, matches, timeouts string
	}{
		{"the limit is exclusive", first.FollowedBy("b", b), "a1 a2 c b", "a2 b", "a1"},
		{"forbidden at the end", first.NotFollowedBy("b", b), "a1 a2 c b", "a1", ""},
		{"not next, at the end", first.NotNext("b", b), "a1 b a2 c a3", "a2", "a3"},
		{"greedy at the end", first.FollowedBy("b", b).OneOrMore().Greedy(), "a b1 b2 b3", "a b1 b2", ""},
		{"a match does not also time out", first.FollowedBy("b", b).OneOrMore(), "a b", "a b", ""},
	} {
		driver := run(t, finding(test.pattern), words(test.input))
		expect(t, test.name+": matches", read(driver, matches), test.matches)
		expect(t, test.name+": timeouts", read(driver, timeouts), test.timeouts)
	}
}

func TestLateRecordsAreSetAsideAndHeadersAreKept(t *testing.T) {
	records := words("a b1 b2 c")
	records[2].Headers = []processor.Header{{Key: "trace", Value: []byte("7")}}
	driver := run(t, finding(patterns.Begin("a", a).Next("b", b)), []record{records[0], records[2], records[3], records[1]})
	got := processortest.Read(driver, matches)
	if len(got) != 1 || got[0].Value.Last("b") != records[2].Value || fmt.Sprint(got[0].Headers) != fmt.Sprint(records[2].Headers) {
		t.Errorf("the matches are %v", got)
	}
	if late := processortest.Read(driver, tooLate); len(late) != 1 || len(processortest.Read(driver, processortest.Late)) != 1 {
		t.Errorf("the late records are %v", late)
	}
}

func reasons(driver *processortest.Driver) (all []string) {
	for _, l := range processortest.Read(driver, processortest.DeadLetters) {
		for _, h := range l.Headers {
			if h.Key == "weir-reason" {
				all = append(all, string(h.Value))
			}
		}
	}
	return all
}

func TestARecordWhoseConditionFailsIsLeftOut(t *testing.T) {
	p := patterns.Begin("a", a).Next("b", b).If(func(v int64, _ patterns.Partial[int64]) (bool, error) {
		if v%100 == 1 {
			return false, errBad
		}
		return true, nil
	})
	driver := run(t, finding(p), words("a b1 b2"))
	expect(t, "matches", read(driver, matches), "a b2")
	if got := reasons(driver); len(got) != 1 || !strings.Contains(got[0], `the condition of step "b": bad`) {
		t.Errorf("the dead letters are for %q", got)
	}
	driver.Resend()
	if late := processortest.Read(driver, tooLate); len(late) != 1 || late[0].Value != words("b1")[0].Value {
		t.Errorf("after a resend, the late records are %v", late)
	}
}

func TestAResultThatFailsCostsNoOther(t *testing.T) {
	mended := false
	driver := run(t, func(t *processor.Topology) {
		found, timedOut, _ := patterns.Find(input.Read(t), partials, patterns.Begin("a", a).FollowedBy("b", b).Within(time.Second))
		processor.MapValues(found.Merge(timedOut), func(_ string, m match) (match, error) {
			if m.First("a")%2 == 0 && !mended {
				return m, errBad
			}
			return m, nil
		}).To(matches)
	}, words("a1 a2 a3 b a4 a5"))
	expect(t, "at first", read(driver, matches), "a1 b, a3 b, a5")
	mended = true
	driver.Resend()
	expect(t, "after a resend", read(driver, matches), "a2 b, a4")
}

func TestPassingTheLimitIsLoud(t *testing.T) {
	p := patterns.Begin("a", a).FollowedBy("b", b)
	driver := run(t, finding(p.MaxPartials(2)), words("a1 a2 a3 b"))
	expect(t, "matches", read(driver, matches), "a1 b, a2 b")
	if got := reasons(driver); len(got) != 1 || !strings.Contains(got[0], "more than 2 partial matches: raise MaxPartials") {
		t.Errorf("the dead letters are for %q", got)
	}

	driver = processortest.New(t, finding(p.MaxPartials(2)), processortest.Settings(func(s *config.Settings) { s.OnError = config.StopOnError }))
	processortest.Send(driver, input, words("a1 a2 a3 b")...)
	if driver.Err() == nil {
		t.Fatal("the app has not stopped")
	}
	driver.Upgrade(finding(p.MaxPartials(3)))
	driver.Drain()
	expect(t, "with a higher limit", read(driver, matches), "a1 b, a2 b, a3 b")
}

func TestAChangedPatternIsRefusedWhileItHasPartialMatches(t *testing.T) {
	first := patterns.Begin("a", a).Within(time.Second)
	driver := processortest.New(t, finding(first.FollowedBy("b", b)))
	processortest.Send(driver, input, words("a d d")...)
	for _, p := range []pattern{first.Next("b", b), first.FollowedBy("c", c).FollowedBy("b", b), first.FollowedBy("b", b).Within(time.Minute)} {
		if err := driver.TryUpgrade(finding(p)); err == nil || !strings.Contains(err.Error(), "a pattern") {
			t.Errorf("the upgrade gives %v", err)
		}
	}
	driver.Drain()
	expect(t, "timeouts", read(driver, timeouts), "a")
	driver.Upgrade(finding(first.Next("b", b)))
}

func TestBadPatternsAreRefused(t *testing.T) {
	first := patterns.Begin("a", a)
	driver := processortest.New(t, func(t *processor.Topology) { input.Read(t).To(tooLate) })
	for fix, p := range map[string]pattern{
		"start it with Begin":          {},
		"a name of its own":            first.Next("a", b),
		"use Optional to allow none":   first.Times(0),
		"from 3 to 2":                  first.Between(3, 2),
		"do not make it repeat":        first.NotNext("b", b).OneOrMore(),
		"add Times":                    first.Consecutive(),
		"fixed number":                 first.Times(2).Greedy(),
		"one without":                  first.Optional().NotNext("b", b),
		"add Within, or a step":        first.NotFollowedBy("b", b).FollowedBy("c", c).Optional(),
		"add Within, or remove Greedy": first.OneOrMore().Greedy(),
		"give Within":                  first.Within(0),
		"give Grace":                   first.Grace(-time.Second),
		"give MaxPartials":             first.MaxPartials(0),
		"name a step":                  first.SkipToLast("z"),
	} {
		if err := driver.TryUpgrade(finding(p)); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("got %v, want %q", err, fix)
		}
	}
}

// The work is counted in values decoded, as each read of an earlier record is one.
func TestALongRepeatTakesLinearWorkAndSpace(t *testing.T) {
	const n = 2000
	decoded := 0
	counting := codec.Func(codec.Int64.Append, func(src []byte) (int64, error) {
		decoded++
		return codec.Int64.Decode(src)
	})
	p := patterns.Begin("a", a).FollowedBy("b", b).OneOrMore().Greedy().If(func(v int64, so patterns.Partial[int64]) (bool, error) {
		return v > so.First("a") && (so.Count("b") == 0 || v == so.Last("b")), nil
	}).FollowedBy("c", c).SkipPastLast().MaxPartials(1)
	driver := processortest.New(t, func(t *processor.Topology) {
		found, _, _ := patterns.Find(input.Read(t), kstore.Define("partials", codec.String, counting), p)
		found.To(matches)
	})
	records := words("a " + strings.Repeat("b ", n) + "c")
	processortest.Send(driver, input, records...)
	if entries := driver.StoredEntries(); entries > 3*n+10 {
		t.Errorf("%d records take %d entries", n, entries)
	}
	driver.Drain()
	if got := processortest.Read(driver, matches); len(got) != 1 || got[0].Value.Count("b") != n || decoded > 6*n || driver.StoredEntries() > 0 {
		t.Errorf("%d matches, %d values decoded, %d entries left", len(got), decoded, driver.StoredEntries())
	}
}

func TestAHotKeysPartialMatchesEndInPortions(t *testing.T) {
	const n = 1200
	records := words(strings.Repeat("a ", n))
	for i := range records {
		records[i].Time = 1000
	}
	p := patterns.Begin("a", a).FollowedBy("b", b).Within(time.Second).MaxPartials(n)
	driver := run(t, finding(p), records, processortest.TinyCaches())
	if got := len(processortest.Read(driver, timeouts)); got != n || driver.StoredEntries() > 0 {
		t.Errorf("%d have timed out, and %d entries are left", got, driver.StoredEntries())
	}
}
