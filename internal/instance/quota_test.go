//go:build integration

package instance_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// The backlog fits one commit's buffers, and takes the quota longer than a transaction may last.
func TestABacklogGoesThroughAProduceQuota(t *testing.T) {
	a := newApp(t)
	a.define, a.settings.Memory, a.settings.TransactionTimeout, a.settings.CommitInterval = copying, 1<<30, 3*time.Second, 2*time.Second
	var records []*kgo.Record
	for range 2400 {
		value := make([]byte, 10_000)
		_, _ = rand.Read(value)
		records = append(records, kgo.KeySliceRecord(value[:8], value))
	}
	testrig.Produce(t, a.brokers, a.topic("input"), records...)
	altered, err := a.admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("weir-" + a.settings.AppID)}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e6}},
	}})
	a.check(err)
	a.check(altered[0].Err)
	expectPhrases(t, a.runToEnd(), "making them smaller")
	if copies := len(a.read("echo")); copies != len(records) {
		t.Errorf("%d records were copied, not %d", copies, len(records))
	}
}
