package ingest_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/ingest"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/processor"
)

type app struct {
	*livetest.App
	t *testing.T
}

func newApp(t *testing.T, brokers []string) app {
	t.Parallel()
	return app{livetest.New(t, brokers, func(t *processor.Topology) {
		processor.NewTopic("input", codec.Bytes, codec.Bytes).Read(t).To(processor.NewTopic("output", codec.Bytes, codec.Bytes))
	}), t}
}

func (a app) open(ctx context.Context) (*ingest.Load, error) {
	load, err := ingest.OpenLoad(ctx, &a.Settings, a.Graph(), ingest.LoadOptions{Pace: func() {}, OnFailure: func(error) {}})
	if err == nil {
		a.t.Cleanup(load.Close)
	}
	return load, err
}

// write loads a text, and leaves the load unfinished.
func (a app) write(load *ingest.Load, text string, parse feed.Parser) error {
	file := load.Begin("/file")
	var writeErr error
	_, err := feed.Read(a.Context(), feed.Source{Reader: strings.NewReader(text), OnLine: file.AddLine}, parse, func(r feed.Record) {
		writeErr = cmp.Or(writeErr, file.Write(r))
	})
	if err = cmp.Or(writeErr, err); err == nil {
		err = file.End()
	}
	_, _, closeErr := file.Close()
	return cmp.Or(err, closeErr)
}

func (a app) load(text string, parse feed.Parser) *ingest.Load {
	a.t.Helper()
	load, err := a.open(a.Context())
	a.Check(err)
	a.Check(a.write(load, text, parse))
	return load
}

func (a app) expect(want ...string) {
	a.t.Helper()
	var got []string
	for _, r := range a.Read("input") {
		got = append(got, string(r.Value))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		a.t.Errorf("the input has %.200q, not %.200q", got, want)
	}
}

func TestALoadWhoseProgressWouldExpireCreatesNothing(t *testing.T) {
	a := newApp(t, testrig.Brokers(t))
	testrig.CreateTopic(t, a.Brokers, a.Topic("load-progress"), 1, "retention.ms=60000")
	_, err := a.open(a.Context())
	a.Refused(err, a.Topic("load-progress"), "cleanup.policy=compact")
	if topics, err := testrig.Admin(t, a.Brokers).ListTopics(t.Context()); err != nil || topics.Has(a.Topic("output")) {
		t.Errorf("the output was created, or %v", err)
	}
}

func TestAParserMayHaveStateAndWriteWhatNeverRepeats(t *testing.T) {
	a, stamp := newApp(t, testrig.Brokers(t)), 0
	runningTotal := func(file *feed.File, emit func(feed.Record)) error {
		total := 0
		return file.Lines(func(line []byte) error {
			n, err := strconv.Atoi(string(line))
			total, stamp = total+n, stamp+1
			emit(feed.Record{Key: fmt.Append(nil, stamp), Value: fmt.Append(nil, total)})
			return err
		})
	}
	a.load("1\n2\n", runningTotal)
	a.Check(a.load("1\n2\n4\n", runningTotal).Finish())
	a.expect("1", "3", "7")
}

func TestOfTwoLoadsOfOneTextOnlyOneFinishes(t *testing.T) {
	a := newApp(t, testrig.Brokers(t))
	first := a.load("a\nb\n", feed.EachLine)
	stale, err := a.open(a.Context())
	a.Check(err)
	second := a.load("a\nb\nc\n", feed.EachLine)
	a.Refused(a.write(stale, "a\nb\nc\n", feed.EachLine), "another load")
	a.Refused(first.Finish(), "another load")
	a.Check(second.Finish())
	a.expect("a", "b", "c")
}

func TestACommitThatSeemsToFailIsMadeOnce(t *testing.T) {
	for name, made := range map[string]bool{"it was made": true, "it was not": false} {
		t.Run(name, func(t *testing.T) {
			cluster := testrig.Fake(t)
			a, side := newApp(t, cluster.ListenAddrs()), testrig.Client(t, cluster.ListenAddrs())
			var commits atomic.Int64
			var passing atomic.Bool
			cluster.ControlKey(kmsg.EndTxn.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				request := r.(*kmsg.EndTxnRequest)
				if !request.Commit || passing.Swap(false) {
					return nil, nil, false
				}
				commits.Add(1)
				if made {
					passing.Store(true)
					cluster.SleepControl(func() { _, _ = side.Request(t.Context(), new(*request)) })
				} else if commits.Load()%2 == 0 {
					return nil, nil, false
				}
				response := request.ResponseKind().(*kmsg.EndTxnResponse)
				response.ErrorCode = kerr.UnknownServerError.Code
				return response, nil, true
			})
			for range 2 {
				a.Check(a.load("a\nb\n", feed.EachLine).Finish())
			}
			a.expect("a", "a", "b", "b")
			if commits.Load() < 4 {
				t.Errorf("only %d commits were meddled with", commits.Load())
			}
		})
	}
}

func TestASignalEndsTheWaitForABrokerThatIsGone(t *testing.T) {
	cluster := testrig.Fake(t)
	a := newApp(t, cluster.ListenAddrs())
	ctx, signal := context.WithCancel(a.Context())
	defer signal()
	load, err := a.open(ctx)
	a.Check(err)
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		signal()
		return nil, errors.New("the connection is cut"), true
	})
	a.Refused(a.write(load, "a\n", feed.EachLine), "did not take the last records")
}

func TestARecordThatTheTopicCannotTakeStopsTheLoad(t *testing.T) {
	a := newApp(t, testrig.Brokers(t))
	a.Topics = map[string]string{"input": a.AppID + "-small"}
	testrig.CreateTopic(t, a.Brokers, a.Topic("input"), 1, "max.message.bytes=1000")
	load, err := a.open(a.Context())
	a.Check(err)
	a.Refused(a.write(load, strings.Repeat("x", 2000), feed.EachLine), "max.message.bytes")
	a.expect()
}

// crc is CRC-64/XZ, a bit at a time.
func crc(data string) uint64 {
	sum := ^uint64(0)
	for _, b := range []byte(data) {
		sum ^= uint64(b)
		for range 8 {
			sum = sum>>1 ^ 0xC96C5795D7870F42*(sum&1)
		}
	}
	return ^sum
}

// The record is made from docs/formats.md.
func TestProgressOfVersionOneIsReadAndNewerIsRefused(t *testing.T) {
	a := newApp(t, testrig.Brokers(t))
	testrig.CreateTopic(t, a.Brokers, a.AppID+"-load-progress", 1, "cleanup.policy=compact")
	topics, err := testrig.Admin(t, a.Brokers).ListTopics(t.Context(), a.Topic("input"))
	a.Check(err)
	id := topics[a.Topic("input")].ID
	after := func(lines ...string) uint64 { return crc(strings.Join(lines, string(id[:])) + string(id[:])) }
	a.Send("load-progress", 0, kgo.KeyStringRecord("k", fmt.Sprintf(
		`{"version":1,"producer":"%s-load.x","run":"x","path":"/file","records":3,"digest":%d,"earlier":[%d,%d],"topics":["%x"]}`,
		a.AppID, after("a\n", "\nb\n", "c\n"), after("a\n"), after("a\n", "\nb\n"), id[:])))
	a.Check(a.load("a\n\nb\nc\nd", feed.EachLine).Finish())
	a.expect("d")

	a.Send("load-progress", 0, kgo.KeyStringRecord("k", `{"version":2}`))
	if _, err := a.open(a.Context()); !errors.Is(err, wire.ErrNewer) {
		t.Errorf("a newer version gave %v", err)
	}
}
