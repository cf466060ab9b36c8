//go:build integration

package bench

import (
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// checkpointWaiter returns Flink's form of awaitRest, which waits for a checkpoint of all
// the input that has been written by now.
//
// Flink's source commits a checkpoint's offsets only between polls, and a poll that gets
// nothing lasts ten seconds. So that Flink is not charged for that wait, aborted records,
// which it never sees, end its polls.
func (e *entrant) checkpointWaiter() func() usage {
	const pollsPerNudge = 10
	input := e.id + "-input"
	client := testrig.Client(e.b, e.brokers, kgo.TransactionalID("nudge."+e.id), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	admin := kadm.NewClient(client)
	ends, err := admin.ListEndOffsets(e.b.Context(), input)
	e.check(err)
	e.check(ends.Error())
	return func() usage {
		defer client.Close()
		for polls, began := 1, time.Now(); time.Since(began) < longestRound && e.process.Running(); polls++ {
			time.Sleep(50 * time.Millisecond)
			committed, _ := admin.FetchOffsets(e.b.Context(), e.id)
			finished := true
			for partition, end := range ends[input] {
				finished = finished && committed[input][partition].At >= end.Offset
			}
			if finished {
				return e.usage()
			}
			if polls%pollsPerNudge == 0 {
				e.abortRecords(client, input)
			}
		}
		e.b.Fatal("the round did not end")
		return usage{}
	}
}

func (e *entrant) abortRecords(producer *kgo.Client, topic string) {
	var records []*kgo.Record
	for partition := range int32(partitions) {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition})
	}
	e.check(producer.BeginTransaction())
	e.check(producer.ProduceSync(e.b.Context(), records...).FirstErr())
	e.check(testrig.EndTransaction(e.b.Context(), producer, kgo.TryAbort))
}
