package fetch

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/internal/wire/record"
)

const patience = time.Minute

type rig struct {
	*testing.T
	*kfake.Cluster
	*Fetcher
	topic *plan.Topic
}

func newRig(t *testing.T, partitions int32, options Options) *rig {
	t.Parallel()
	r := &rig{T: t, Cluster: testrig.Fake(t, kfake.NumBrokers(2))}
	testrig.CreateTopic(t, r.ListenAddrs(), "input", partitions, "max.message.bytes=30000000")
	r.topic = &plan.Topic{Kafka: "input", ID: r.TopicInfo("input").TopicID, Partitions: partitions, Reader: new(plan.Node)}
	options.Budget, options.Wait = max(options.Budget, 1<<20), 10*time.Millisecond
	log := slog.New(slog.DiscardHandler)
	r.Fetcher = New(t.Context(), testrig.Client(t, r.ListenAddrs()), host.System{Logger: log, Failing: host.NewTroubles(log)}, options)
	return r
}

func (r *rig) open(partition int32) kafka.Stream { return r.Open(r.topic, partition, 0, func() {}) }

func (r *rig) send(values ...string) {
	for _, value := range values {
		testrig.ProduceTo(r.T, r.ListenAddrs(), "input", 0, kgo.StringRecord(value))
	}
}

func (r *rig) await(what string, met func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting for %s", what)
		}
	}
}

func (r *rig) next(s kafka.Stream) (raw *record.Raw, err error) {
	r.Helper()
	r.await("a record", func() bool {
		raw, err = s.Next()
		return raw != nil || err != nil
	})
	return raw, err
}

func (r *rig) expect(s kafka.Stream, values ...string) {
	r.Helper()
	for _, want := range values {
		if raw, err := r.next(s); err != nil || string(raw.Value) != want {
			r.Fatalf("got %.200v and %v, want %.20q", raw, err, want)
		}
	}
}

// intercept answers a fetch if the function gives its one partition's answer.
func (r *rig) intercept(answer func(*kmsg.FetchRequest, *kmsg.FetchResponseTopicPartition) bool) {
	r.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		p, response := kmsg.NewFetchResponseTopicPartition(), request.ResponseKind().(*kmsg.FetchResponse)
		if !answer(request.(*kmsg.FetchRequest), &p) {
			return nil, nil, false
		}
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: r.topic.ID, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return response, nil, true
	})
}

func (r *rig) moveLeader() {
	if err := r.MoveTopicPartition("input", 0, 1-r.LeaderFor("input", 0)); err != nil {
		r.Fatal(err)
	}
}

func TestBatchesOfAnySizeAreReadWithinTheBudget(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			const partitions, records = 6, 60
			r := newRig(t, partitions, Options{Dir: t.TempDir()})
			value := func(partition int32, i int) string {
				random := rand.New(rand.NewPCG(uint64(partition), uint64(i)))
				return strings.Repeat(fmt.Sprint(random.Uint64()), 1<<random.IntN(15))
			}
			client := testrig.Client(t, r.ListenAddrs(), kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(20<<20),
				kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing())
			var streams []kafka.Stream
			for partition := range int32(partitions) {
				for i := range records {
					client.Produce(t.Context(), &kgo.Record{Topic: "input", Partition: partition, Value: []byte(value(partition, i))}, nil)
					if i == 2 || i == records-1 {
						_ = client.Flush(t.Context())
					}
				}
				streams = append(streams, r.open(partition))
			}
			for i := range records {
				for partition, s := range streams {
					r.expect(s, value(int32(partition), i))
					if held := r.held.Load(); held > 2*r.Budget {
						t.Fatalf("%d bytes are held", held)
					}
				}
			}
			streams[0].Rewind(records / 2)
			r.expect(streams[0], value(0, records/2))
			for _, s := range streams {
				s.Close()
			}
			r.await("all memory to be given back", func() bool { return r.held.Load() == 0 })
		})
	}
}

func TestARecordThatInflatesPastTheLimitComesWithoutItsContents(t *testing.T) {
	r := newRig(t, 1, Options{Dir: t.TempDir(), MaxRecordBytes: 2 << 20})
	client := testrig.Client(t, r.ListenAddrs(), kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(20<<20), kgo.DefaultProduceTopic("input"))
	huge := &kgo.Record{Value: bytes.Repeat([]byte{1}, 3<<20), Timestamp: time.UnixMilli(77)}
	if err := client.ProduceSync(t.Context(), kgo.StringRecord("a"), huge, kgo.StringRecord("b")).FirstErr(); err != nil {
		t.Fatal(err)
	}
	s := r.open(0)
	r.expect(s, "a")
	if raw, err := r.next(s); err != nil || raw.Omitted < 3<<20 || len(raw.Value) > 0 || raw.Offset != 1 || raw.Time != 77 {
		t.Fatalf("got %.200v and %v", raw, err)
	}
	r.expect(s, "b")
}

func TestALeaderIsFollowedThoughTheOldOneSaysThatAllIsWell(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.send("a")
	s := r.open(0)
	r.expect(s, "a")
	old := r.LeaderFor("input", 0)
	var epoch atomic.Int32
	r.intercept(func(request *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) bool {
		if r.CurrentNode() != old && len(request.Topics) > 0 {
			epoch.Store(request.Topics[0].Partitions[0].CurrentLeaderEpoch)
		}
		p.HighWatermark, p.LastStableOffset = 1, 1
		return r.CurrentNode() == old
	})
	r.moveLeader()
	r.send("b")
	r.expect(s, "b")
	if want := r.PartitionInfo("input", 0).Epoch; epoch.Load() != want || s.News().Leaders != want+1 {
		t.Errorf("the epoch %d was sent and %d was read under, not %d", epoch.Load(), s.News().Leaders-1, want)
	}
}

func TestALogThatItsNewLeaderHasCutShortIsNoticed(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.send("a", "b", "c")
	s := r.open(0)
	r.expect(s, "a", "b", "c")
	testrig.CutShort(r.Cluster, "input", 1)
	r.moveLeader()
	r.send("d")
	if raw, err := r.next(s); !kafka.IsOutOfRange(err) || !strings.Contains(err.Error(), "from offset 1 on") {
		t.Errorf("got %v and %v", raw, err)
	}
}

func TestASlowReadIsGivenTheTimeThatItNeeds(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.send("a")
	r.intercept(func(request *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) bool {
		p.HighWatermark, p.LastStableOffset = 1, 1
		if request.MaxWaitMillis < 2000 {
			time.Sleep(time.Duration(request.MaxWaitMillis) * time.Millisecond)
		}
		return request.MaxWaitMillis < 2000
	})
	r.expect(r.open(0), "a")
}

func TestASessionLeavesOutWhatHasNotChangedAndSurvivesItsLoss(t *testing.T) {
	r := newRig(t, 1, Options{})
	var empty atomic.Int64
	r.intercept(func(request *kmsg.FetchRequest, _ *kmsg.FetchResponseTopicPartition) bool {
		if request.SessionEpoch > 0 && len(request.Topics) == 0 {
			empty.Add(1)
		}
		return false
	})
	s := r.open(0)
	inSession := func() {
		from, at := empty.Load(), time.Now()
		r.await("news in a session", func() bool { return empty.Load() > from+3 && s.News().At.After(at) })
	}
	inSession()
	r.send("a")
	r.expect(s, "a")
	for _, err := range []*kerr.Error{kerr.FetchSessionIDNotFound, kerr.InvalidFetchSessionEpoch, kerr.UnknownServerError} {
		r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, TopLevel: true, Err: err})
		inSession()
		r.send(err.Message)
		r.expect(s, err.Message)
	}
	inSession()
	s.Close()
	s = r.Open(r.topic, 0, s.Position(), func() {})
	r.await("a new stream to hear where the log ends", s.AtEnd)
}

func TestAnAnswerThatAQuotaHasEmptiedIsNoNews(t *testing.T) {
	r := newRig(t, 1, Options{})
	var polls atomic.Int64
	r.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.SessionID, response.ThrottleMillis = request.(*kmsg.FetchRequest).SessionID, 1
		return response, nil, polls.Add(1) > 2*pollsBeforeSession
	})
	s := r.open(0)
	r.await("the quota", func() bool { return polls.Load() > 2*pollsBeforeSession })
	since := time.Now()
	r.await("more polls", func() bool { return polls.Load() > 4*pollsBeforeSession })
	if s.News().At.After(since) {
		t.Error("the partition was taken to be empty")
	}
}

func TestAFollowerGivesRecordsAndOnlyTheLeaderSaysWhereTheyEnd(t *testing.T) {
	r := newRig(t, 1, Options{Rack: "here"})
	r.send("a")
	leader := r.LeaderFor("input", 0)
	r.SetFollowers("input", 0, []int32{1 - leader})
	var lagging, failing atomic.Bool
	r.intercept(func(request *kmsg.FetchRequest, p *kmsg.FetchResponseTopicPartition) bool {
		p.HighWatermark, p.LastStableOffset = 1, 1
		switch {
		case r.CurrentNode() == leader:
			p.PreferredReadReplica = 1 - leader
			return request.Rack == "here"
		case failing.Load():
			p.ErrorCode = kerr.OffsetOutOfRange.Code
		}
		return lagging.Load()
	})
	s := r.open(0)
	r.expect(s, "a")
	lagging.Store(true)
	r.send("b")
	r.await("the leader's end", func() bool { return s.News().End == 2 })
	failing.Store(true)
	r.expect(s, "b")
}

func TestATransactionThatHangsIsATrouble(t *testing.T) {
	r := newRig(t, 1, Options{})
	end := testrig.Begin(t, r.ListenAddrs(), "input", kgo.StringRecord("a"))
	s := r.open(0)
	r.await("the news", s.AtEnd)
	troublesAfter := func(d time.Duration) []host.Trouble {
		r.watchTransactions(time.Now().Add(d))
		return r.host.Troubles().Lasting(time.Now().Add(d))
	}
	if early := slices.Concat(troublesAfter(0), troublesAfter(5*time.Minute)); len(early) > 0 {
		t.Errorf("a long one gave %v", early)
	}
	if late := troublesAfter(time.Hour); len(late) != 1 || !strings.Contains(late[0].String(), "input, partition 0: it has been open at offset 0") {
		t.Errorf("got %v", late)
	}
	end(kgo.TryCommit)
	r.expect(s, "a")
	if left := troublesAfter(time.Hour); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
