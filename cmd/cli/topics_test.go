package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestLoadDealsOutLinesUpToTheLimit(t *testing.T) {
	s := newShell(t).withBroker()
	longest := strings.Repeat("x", feed.MaxLine)
	path := s.file("a", strings.Repeat("a 1\n", 29)+longest+"\n"+longest+"x\n")
	s.start("load", "sums", path, "--partitions", "3").exits(exitSuccess, ":31: the line is longer than the limit")
	var sizes [3]int
	var bytes int
	for _, r := range testrig.ReadTopic(t, s.brokers(), "sums-input") {
		sizes[r.Partition]++
		bytes += len(r.Value)
	}
	if sizes != [3]int{10, 10, 10} || bytes != 29*3+feed.MaxLine {
		t.Errorf("%v records of %d bytes", sizes, bytes)
	}
}

func TestLoadWritesNothingIfAFileOrTopicIsMissing(t *testing.T) {
	s := newShell(t).withBroker()
	path := s.file("a", "a 1")
	s.start("load", "sums", path, path+".typo").exits(exitFailure, "cannot read", ".typo")
	s.start("load", "sums", path, t.TempDir()).exits(exitFailure, "is a directory")
	s.start("load", "sums", path, "--topics", "input=orders").exits(exitFailure, "orders", "does not exist")
	if topics, err := testrig.Admin(t, s.brokers()).ListTopics(t.Context()); err != nil || len(topics) > 0 {
		t.Errorf("got %v, %v", topics.Names(), err)
	}
}

func TestASignalStopsALoadThatWaitsForInput(t *testing.T) {
	s := newShell(t).withBroker()
	stdin, typing := io.Pipe()
	defer typing.Close()
	s.stdin = stdin
	follower, j := s.start("tail", "sums", "--topic", "input"), s.start("load", "sums", "-")
	fmt.Fprint(typing, "a 1\nb 2\nhalf a li")
	follower.awaitOutput(`"b 2"`)
	j.signal()
	s.same(j.exits(exitFailure, "stopped before the end"), `{"file":"-","records":2,"skipped":0}`)
}

func TestGenIsRepeatableAndPlacesKeysAsAsked(t *testing.T) {
	s := newShell(t).withBroker()
	generate := func(appID, seed string) (values []string) {
		out := s.ok("gen", "sums", "--app-id", appID, "--seed", seed, "--count", "500", "--keys", "20", "--skew", "0",
			"--from", "2026-01-01T00:00:00Z", "--partitioner", "input=crc32")
		if sent := parseLines[generated](t, out); sent[0].Records != 500 {
			t.Errorf("sent %v", sent)
		}
		keys := map[string]bool{}
		for _, r := range testrig.ReadTopic(t, s.brokers(), appID+"-input") {
			keys[string(r.Key)] = true
			if r.Partition != partition.Of(config.CRC32, r.Key, 4) {
				t.Fatalf("%s is in partition %d", r.Key, r.Partition)
			}
			values = append(values, string(r.Value))
		}
		if len(keys) != 20 || len(values) != 500 {
			t.Errorf("%d records with %d keys", len(values), len(keys))
		}
		return slices.Sorted(slices.Values(values))
	}
	if first := generate("a", "7"); !slices.Equal(first, generate("b", "7")) || slices.Equal(first, generate("c", "8")) {
		t.Error("the records do not follow from the seed")
	}
}

func TestGenKeepsToItsRateOrSaysThatItCannot(t *testing.T) {
	s := newShell(t).withBroker()
	if sent := parseLines[generated](t, s.ok("gen", "sums", "--count", "31", "--rate", "100")); sent[0].Seconds < 0.3 {
		t.Errorf("too fast: %v", sent)
	}
	j := s.start("gen", "sums", "--rate", "1e9", "--app-id", "flood")
	testrig.Eventually(t, patience, func() error {
		if !strings.Contains(j.stderr.String(), "cannot keep up") {
			return io.EOF
		}
		return nil
	})
	j.signal()
	j.exits(exitSuccess)
}

func TestUnpacedEventTimesEndNow(t *testing.T) {
	s := newShell(t).withBroker()
	before := time.Now()
	s.ok("gen", "sums", "--count", "2000", "--keys", "1")
	var times []int64
	for _, r := range testrig.ReadTopic(t, s.brokers(), "sums-input") {
		var at int64
		if _, err := fmt.Sscanf(string(r.Value), "k0 1 %d", &at); err != nil {
			t.Fatal(err)
		}
		times = append(times, at)
	}
	if last := times[len(times)-1]; last-times[0] != 1999 || last < before.UnixMilli()-1 || last > time.Now().UnixMilli() {
		t.Errorf("from %d to %d, at %d", times[0], last, before.UnixMilli())
	}
}

func TestTailShowsOnlyWhatIsCommittedFromWhereItIsTold(t *testing.T) {
	s := newShell(t).withBroker()
	s.start("tail", "bare", "--until-end").exits(exitFailure, "bare-copies does not exist")
	testrig.CreateTopic(t, s.brokers(), "bare-copies", 1)
	client := testrig.Client(t, s.brokers(), kgo.TransactionalID("writer"), kgo.DefaultProduceTopic("bare-copies"))
	for i, value := range []string{"{\n\"a\": 1}", "aborted", "\x00\xff", "aborted"} {
		record := &kgo.Record{Key: []byte("k"), Value: []byte(value), Timestamp: time.Date(2026, 1, 1+i, 0, 0, 0, 0, time.UTC)}
		err := client.BeginTransaction()
		if err == nil {
			err = client.ProduceSync(t.Context(), record).FirstErr()
		}
		if err == nil {
			err = testrig.EndTransaction(t.Context(), client, value != "aborted")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	s.same(s.ok("tail", "bare", "--until-end"), `{"a":1}`, `{"hex":"00ff"}`)
	s.same(s.ok("tail", "bare", "--until-end", "--from", "0:1", "--meta"), `{"key":"k","partition":0,"offset":4,"value":{"hex":"00ff"}}`)
	s.same(s.ok("tail", "bare", "--until-end", "--from", "2026-01-01T12:00:00Z"), `{"hex":"00ff"}`)
	s.same(s.ok("tail", "bare", "--until-end", "--from", "latest"))
	s.start("tail", "bare", "--from", "3:0").exits(exitFailure, "no offset 0 in partition 3")
}
