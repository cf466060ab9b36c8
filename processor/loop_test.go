package processor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

// A record that waits for the one before it to come round a repartition takes a commit of its
// own. These tests see that from the order in which the functions are called.

func TestTwoLookupsInOneTableDoNotWaitForEachOther(t *testing.T) {
	var joined []string
	d := processortest.New(t, func(t *processor.Topology) {
		users := rightTopic.Read(t).ToTable(rightRows)
		lookUp := func(s stream, side string) stream {
			return processor.JoinTable(s, users, func(_, payee, _ string) (string, error) {
				joined = append(joined, side)
				return payee, nil
			})
		}
		byPayee := processor.KeyBy(lookUp(leftTopic.Read(t), "payer"), func(_, payee string) string { return payee })
		lookUp(byPayee.Repartition("payees", rightTopic.Keys(), rightTopic.Values()), "payee").To(output)
	}, processortest.Partitions(1))
	processortest.Send(d, rightTopic, text{Key: "ann", Value: "row"}, text{Key: "bob", Value: "row"})
	processortest.Send(d, leftTopic, text{Key: "ann", Value: "bob", Time: 1}, text{Key: "bob", Value: "ann", Time: 2}, text{Key: "ann", Value: "ann", Time: 3})
	if got, want := fmt.Sprint(joined), "[payer payer payer payee payee payee]"; got != want {
		t.Errorf("the lookups were %s, want %s", got, want)
	}
}

// transfers folds each record into its key's account and, re-keyed, into its value's.
func transfers(keyed func()) func(*processor.Topology) {
	return func(t *processor.Topology) {
		in := leftTopic.Read(t)
		debits := processor.MapValues(in, func(_, to string) (string, error) { return "-" + to, nil })
		credits := processor.Map(in, func(from, to string) (string, string, error) {
			keyed()
			return to, "+" + from, nil
		}).Repartition("credits", codec.String, codec.String)
		processor.Fold(debits.Merge(credits), accounts, func(all, entry string) (string, error) { return all + entry, nil }).To(output)
	}
}

var accounts = kstore.Define("accounts", codec.String, codec.String)

func TestAnInputThatMeetsItsOwnReKeyedBranchWaitsForNoCommit(t *testing.T) {
	records := []text{{Key: "a", Value: "b", Time: 1}, {Key: "b", Value: "c", Time: 2}, {Key: "c", Value: "a", Time: 3}, {Key: "b", Value: "b", Time: 4}}
	for seed := range uint64(6) {
		d := processortest.New(t, transfers(func() {}), processortest.Partitions(1+int(seed%3)), processortest.Shuffled(seed))
		processortest.Send(d, leftTopic, records...)
		expectAnyOrder(t, processortest.Contents(d, accounts), "a=-b+c", "b=+a-c-b+b", "c=+b-a")
	}
	var (
		d       *processortest.Driver
		commits []string
	)
	d = processortest.New(t, transfers(func() { commits = append(commits, fmt.Sprint(len(processortest.Read(d, output)))) }), processortest.Partitions(1))
	processortest.Send(d, leftTopic, records...)
	if got := strings.Join(commits, " "); got != "0 0 0 0" {
		t.Errorf("the results committed between the re-keyings were %s, want none", got)
	}
}

// The windows would take their records in any order, and then could not say how far they have come.
func TestAnInputThatMeetsItsOwnWindowsDoesNotWaitForEver(t *testing.T) {
	for seed := range uint64(6) {
		d := processortest.New(t, func(t *processor.Topology) {
			in := leftTopic.Read(t)
			byPayee := processor.Map(in, func(_, to string) (string, string, error) { return to, "+", nil })
			sums, _ := windows.Aggregate(byPayee, kstore.Define("sums", codec.String, codec.String), windows.Tumbling{Size: 10 * time.Millisecond},
				func(a, b string) string { return a + b })
			credits := processor.KeyBy(sums, func(k windows.Key[string], _ string) string { return k.Key }).Repartition("credits", codec.String, codec.String)
			processor.Fold(in.Merge(credits), accounts, func(all, entry string) (string, error) { return all + entry, nil })
		}, processortest.Partitions(1), processortest.Shuffled(seed))
		processortest.Send(d, leftTopic, text{Key: "a", Value: "b", Time: 1}, text{Key: "a", Value: "b", Time: 2}, text{Key: "b", Value: "c", Time: 15}, text{Key: "b", Value: "d", Time: 16})
		expectAnyOrder(t, processortest.Contents(d, accounts), "a=bb", "b=c++d")
	}
}
