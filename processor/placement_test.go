package processor_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type id struct {
	ID int `json:"id"`
}

// joinedByID joins 40 rows and 40 orders whose keys are written in some way, and read in another.
func joinedByID(t *testing.T, keys codec.Codec[id], rowKey, orderKey string, join func(orders processor.Stream[id, string], rows processor.Table[id, string]) processor.Stream[id, string]) {
	t.Helper()
	out := processor.NewTopic("output", codec.JSON[id](), codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		rows := processor.NewTopic("right", keys, codec.String).Read(t).ToTable(kstore.Define("rows", codec.JSON[id](), codec.String))
		join(processor.NewTopic("left", keys, codec.String).Read(t), rows).To(out)
	}, processortest.Partitions(4))
	var want []string
	for n := range 40 {
		processortest.Send(d, rightTopic, text{Key: fmt.Sprintf(rowKey, n), Value: "row"})
	}
	for n := range 40 {
		processortest.Send(d, leftTopic, text{Key: fmt.Sprintf(orderKey, n), Value: strconv.Itoa(n)})
		want = append(want, fmt.Sprintf("{%d}=%[1]d+row", n))
	}
	expectAnyOrder(t, processortest.Read(d, out), want...)
}

func pairByID(_ id, order, row string) (string, error) { return order + "+" + row, nil }

func lookUpByID(orders processor.Stream[id, string], rows processor.Table[id, string]) processor.Stream[id, string] {
	return processor.JoinTable(orders, rows, pairByID)
}

func TestKeysThatAreSpeltWithSpacesMeet(t *testing.T) {
	const spaced = `{"id": %d}`
	joinedByID(t, codec.JSON[id](), spaced, spaced, func(orders processor.Stream[id, string], rows processor.Table[id, string]) processor.Stream[id, string] {
		return lookUpByID(orders.Repartition("moved", codec.JSON[id](), codec.String), rows)
	})
	joinedByID(t, codec.JSON[id](), spaced, spaced, func(orders processor.Stream[id, string], rows processor.Table[id, string]) processor.Stream[id, string] {
		table := orders.ToTable(kstore.Define("orders", codec.JSON[id](), codec.String))
		return processor.JoinForeignKey("fk", table, rows, func(key id, _ string) (id, bool) { return key, true }, pairByID)
	})
}

func TestKeysThatDifferInTheirSchemasNameMeet(t *testing.T) {
	unwrap := func(src []byte) (id, error) {
		var key struct{ Payload id }
		err := json.Unmarshal(src, &key)
		return key.Payload, err
	}
	for name, encode := range map[string]func([]byte, id) ([]byte, error){
		"encodes": codec.JSON[id]().Append,
		"refuses": func([]byte, id) ([]byte, error) { return nil, errors.New("it only decodes") },
		"lacks":   nil,
	} {
		t.Run(name, func(t *testing.T) {
			joinedByID(t, codec.Func(encode, unwrap),
				`{"schema":{"name":"db.rows.Key"},"payload":{"id":%d}}`, `{"schema":{"name":"db.orders.Key"},"payload":{"id":%d}}`, lookUpByID)
		})
	}
}

func TestARepartitionMeetsATopicWhoseKeysHaveAnotherCodec(t *testing.T) {
	rows, out := processor.NewTopic("right", codec.Int64, codec.String), processor.NewTopic("output", codec.Int64, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		orders := processor.KeyBy(leftTopic.Read(t), func(key, _ string) int64 { return int64(len(key)) }).Repartition("moved", codec.Varint, codec.String)
		processor.JoinTable(orders, rows.Read(t).ToTable(kstore.Define("rows", codec.Int64, codec.String)),
			func(_ int64, order, row string) (string, error) { return order + row, nil }).To(out)
	}, processortest.Partitions(5))
	for key := "x"; len(key) <= 20; key += "x" {
		processortest.Send(d, rows, processor.Record[int64, string]{Key: int64(len(key)), Value: "r"})
		processortest.Send(d, leftTopic, text{Key: key, Value: "o"})
		expect(t, processortest.Read(d, out), fmt.Sprint(len(key), "=or"))
	}
}

func TestCountsGoOnWhenAnInputGrows(t *testing.T) {
	other := processor.NewTopic("other", codec.String, codec.Int64)
	define := func(t *processor.Topology) { processor.Count(input.Read(t), counts).Merge(other.Read(t)).To(totals) }
	d := processortest.New(t, define, processortest.Partitions(2, "input"), processortest.Partitions(4, "other"))
	for round, grown := range []processortest.Option{processortest.Partitions(4, "input"), processortest.Partitions(7, "other"), processortest.Partitions(9, "input"), {}} {
		for n := range 20 {
			processortest.Send(d, input, text{Key: strconv.Itoa(n)})
			expect(t, processortest.Read(d, totals), fmt.Sprint(n, "=", round+1))
		}
		if round < 3 {
			d.Upgrade(define, grown)
		}
	}
}

func TestJoinedTopicsMayDifferInPartitionsAndRule(t *testing.T) {
	for _, define := range []func(*processor.Topology){streamTableJoin, tableTableJoin} {
		for _, options := range [][]processortest.Option{
			{processortest.Partitions(2, "left"), processortest.Partitions(3, "right")},
			{processortest.Partitions(40, "left"), processortest.Partitions(5, "right")},
			{processortest.Partitions(4), partitioners(map[string]config.Partitioner{"left": config.CRC32})},
		} {
			d := processortest.New(t, define, options...)
			want := sendEach(d, func(string) string { return "l" })
			expect(t, processortest.Read(d, output), want...)
		}
	}
}

// away returns a partition of two that no rule gives a key, and the key.
func away() (int, string) {
	for n := 0; ; n++ {
		key := []byte(strconv.Itoa(n))
		if partition.Any.Placing(key, 0, 2) == partition.Any {
			return 1, string(key)
		}
	}
}

func TestACarriedRecordKeepsItsIDAndItsLetterComesBackToItsHome(t *testing.T) {
	broken := true
	d := drive(t, func(s stream) stream {
		called := calling(s, asyncStep{}, func(ctx context.Context, _, value string) (string, error) {
			if value == "call" && broken {
				return "", processor.Permanent(errDown)
			}
			id, _ := processor.CallID(ctx)
			return fmt.Sprint(value, "@", id.Topic, "/", id.Partition, "/", id.Offset), nil
		})
		return processor.Fold(called, kstore.Define("all", codec.String, codec.String), func(all, value string) (string, error) { return all + " " + value, nil })
	}, processortest.Partitions(2))
	elsewhere, key := away()
	processortest.Send(d, input, text{Key: key, Value: "first"})
	processortest.SendTo(d, input, elsewhere, text{Key: key, Value: "call"}, text{Key: key, Value: "last"})
	letters := processortest.Read(d, processortest.DeadLetters)
	expect(t, letters, key+"=call")
	if at := header(letters[0], "weir-topic") + "/" + header(letters[0], "weir-partition"); at != "test-input/1" {
		t.Errorf("the letter is from %s", at)
	}
	broken = false
	processortest.Read(d, output)
	d.Resend()
	expect(t, processortest.Read(d, output), key+"= first@test-input/0/0 last@test-input/1/1 call@test-input/1/0")
}

func TestAWindowThatHasClosedStaysClosedWhenItsInputIsCarried(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		sums, _ := windows.Count(input.Read(t), counts, windows.Tumbling{Size: time.Second})
		processor.KeyBy(sums, func(k windows.Key[string], _ int64) string { return fmt.Sprint(k.Start) }).To(totals)
	}, processortest.Partitions(2))
	elsewhere, key := away()
	processortest.Send(d, input, text{Key: key, Time: 100}, text{Key: key, Time: 1500})
	processortest.SendTo(d, input, elsewhere, text{Key: key, Value: "late", Time: 200}, text{Key: key, Time: 1600})
	d.Drain()
	expect(t, processortest.Read(d, totals), "0=1", "1000=2")
	expect(t, processortest.Read(d, processortest.Late), key+"=late")
}

func TestACallThatIsPendingWhenItsKeyGainsAHomeEndsThere(t *testing.T) {
	down := true
	called := func(t *processor.Topology) stream {
		return calling(input.Read(t), asyncStep{}, func(_ context.Context, _, value string) (string, error) {
			if down {
				return "", processor.Retry(errDown)
			}
			return value, nil
		})
	}
	d := processortest.New(t, func(t *processor.Topology) { called(t).To(output) }, processortest.Partitions(2))
	var want []string
	for n := range 8 { // only some are where every rule would put them
		processortest.Send(d, input, text{Key: fmt.Sprint("key", n), Value: "placed"})
		want = append(want, fmt.Sprint("key", n, "=1"))
	}
	elsewhere, key := away()
	processortest.Send(d, input, text{Key: key, Value: "placed"})
	processortest.SendTo(d, input, elsewhere, text{Key: key, Value: "stray"})
	d.Upgrade(func(t *processor.Topology) { processor.Count(called(t), counts) })
	down = false
	for range 10 {
		d.Advance(time.Minute)
	}
	expect(t, processortest.Read(d, processortest.DeadLetters), key+"=stray")
	d.Resend()
	expectAnyOrder(t, processortest.Contents(d, counts), append(want, key+"=2")...)
}
