package instance_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Each partition has several times the fetcher's budget, and the last must be read first.
func TestAGlobalStoreMergesPartitionsThatOverfillItsBuffers(t *testing.T) {
	const partitions, each = 4, 300
	a := newApp(t)
	a.settings.Memory = 32 << 20
	testrig.CreateTopic(t, a.brokers, a.topic("rows"), partitions)
	value, start := make([]byte, 8<<10), time.Now().Add(-time.Hour)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	for partition := range int32(partitions) {
		var records []*kgo.Record
		for i := range int32(each) {
			at := start.Add(time.Duration((partitions-partition)*each/2+i) * time.Millisecond)
			records = append(records, &kgo.Record{Value: value, Timestamp: at})
		}
		testrig.ProduceTo(t, a.brokers, a.topic("rows"), partition, records...)
	}
	var applied []int64
	a.define = func(t *processor.Topology) {
		processor.NewGlobalStore(t, processor.NewTopic("rows", codec.String, codec.Bytes), counts, func(_ *kstore.Store[string, int64], r processor.Record[string, []byte]) error {
			applied = append(applied, r.Time)
			return nil
		})
	}
	a.runToEnd()
	if len(applied) != partitions*each || !slices.IsSorted(applied) {
		t.Errorf("%d records were applied; in order: %v", len(applied), slices.IsSorted(applied))
	}
}
