package processor_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var tenants = processor.NewTopic("tenants", codec.String, codec.String)

func ExampleStream_ToChosen() {
	d := order(func(t *processor.Topology) {
		orders.Read(t).ToChosen(receipts, func(r processor.Record[string, string]) (string, error) { return "receipts." + r.Key, nil })
	})
	written := processortest.ReadChosen(d, receipts)
	fmt.Println(show(written["receipts.ann"]), show(written["receipts.bo"]))
	// Output: [ann=tea ann=jam] [bo=tea cake]
}

func byItsKey(r text) (string, error) {
	if r.Key == "undecided" {
		return "", errors.New("no tenant has it")
	}
	return r.Key, nil
}

func TestAChosenTopicTakesTombstonesHeadersAndEventTimes(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { input.Read(t).ToChosen(tenants.StampEventTime(), byItsKey) })
	processortest.Send(d, input, text{Key: "a", Value: "1", Time: 5, Headers: []processor.Header{{Key: "h", Value: []byte("v")}}})
	d.Crash()
	processortest.Send(d, input, text{Key: "b", Value: "2", Time: 6}, text{Key: "a", NullValue: true, Time: 7})
	written := processortest.ReadChosen(d, tenants)
	expect(t, written["a"], "a=1", "a=∅")
	expect(t, written["b"], "b=2")
	if a := written["a"]; len(written) != 2 || a[0].Time != 5 || a[1].Time != 7 || header(a[0], "h") != "v" {
		t.Errorf("the topics have %+v", written)
	}
	if again := processortest.ReadChosen(d, tenants); len(again) > 0 {
		t.Errorf("a second read gives %v", again)
	}
}

func TestABadChoiceFailsItsRecordAlone(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		records := input.Read(t)
		processor.Count(records, counts)
		records.ToChosen(tenants, byItsKey)
	})
	reasons := map[string]string{
		"": "Kafka cannot take", "a b": "Kafka cannot take", "..": "Kafka cannot take", strings.Repeat("x", 250): "Kafka cannot take",
		"__consumer_offsets": "Kafka's own", "test-input": "an input", "undecided": "no tenant", "other-app-counts-changelog": "keep their state",
	}
	for _, own := range strings.Fields("dlq late manifest resent resend-2 offset-backups counts-changelog counts-changelog-g3 gone-repartition") {
		reasons["test-"+own] = "the app's own"
	}
	for name, reason := range reasons {
		processortest.Send(d, input, text{Key: "test-good"}, text{Key: name})
		if dead := processortest.Read(d, processortest.DeadLetters); len(dead) != 1 || !strings.Contains(header(dead[0], letter.ReasonHeader), reason) {
			t.Errorf("%q gives the letters %v, and should say %q", name, dead, reason)
		}
	}
	expect(t, processortest.Contents(d, counts), fmt.Sprint("test-good=", len(reasons)))
	if written := processortest.ReadChosen(d, tenants); len(written) != 1 || len(written["test-good"]) != len(reasons) {
		t.Errorf("the topics have %v", written)
	}
}

func TestAnInstanceWritesToAThousandChosenTopics(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { input.Read(t).ToChosen(tenants, byItsKey) })
	var records []text
	for n := range 1002 {
		records = append(records, text{Key: fmt.Sprint("t", n%1001)})
	}
	processortest.Send(d, input, records...)
	written := processortest.ReadChosen(d, tenants)
	if len(written) != 1000 || len(written["t0"]) != 2 {
		t.Errorf("the topics are %v", slices.Sorted(maps.Keys(written)))
	}
	expect(t, processortest.Read(d, processortest.DeadLetters), "t1000=")
}

func TestChosenTopicsNeedANameOfTheirOwn(t *testing.T) {
	_, err := plan.Build(func(t *processor.Topology) { input.Read(t).ToChosen(input, byItsKey) })
	if err == nil || !strings.Contains(err.Error(), "rename one") {
		t.Errorf("the topology gives %v", err)
	}
}
