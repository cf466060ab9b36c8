//go:build integration

package bench

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// BenchmarkFetchMemory copies input whose batches are far larger than a partition's share.
func BenchmarkFetchMemory(b *testing.B) {
	const budget, ceiling = "64MiB", 128 << 20
	for _, c := range []struct {
		name                      string
		partitions, records, size int
		codec                     kgo.CompressionCodec
		args                      []string
	}{
		{"64 partitions with records of 900 KB", 64, 5, 900_000, kgo.NoCompression(), nil},
		{"the same through a repartition", 64, 5, 900_000, kgo.NoCompression(), []string{"--set", "hop=true"}},
		{"the same into a table", 64, 5, 900_000, kgo.NoCompression(), []string{"--set", "keep=true"}},
		{"the same joined to a table", 64, 5, 900_000, kgo.NoCompression(), []string{"--set", "join=true"}},
		{"16 partitions with zstd batches of 16 MB", 16, 3200, 10_000, kgo.ZstdCompression(), nil},
		{"the same with gzip", 16, 3200, 10_000, kgo.GzipCompression(), nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorkload(b, "copy")
			testrig.CreateTopic(b, w.brokers, w.id+"-input", int32(c.partitions))
			client := testrig.Client(b, w.brokers, kgo.DefaultProduceTopic(w.id+"-input"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing())
			value := make([]byte, c.size)
			_, _ = rand.Read(value)
			if c.codec != kgo.NoCompression() {
				value = bytes.Repeat(value[:100], c.size/100)
				client = testrig.Client(b, w.brokers, kgo.DefaultProduceTopic(w.id+"-input"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(),
					kgo.ProducerBatchCompression(c.codec), kgo.ProducerBatchMaxBytes(16<<20))
			}
			home := kgo.StickyKeyPartitioner(nil).ForTopic("")
			for partition, key := 0, 0; partition < c.partitions; partition++ {
				for sent := 0; sent < c.records; key++ {
					if r := (&kgo.Record{Key: []byte(strconv.Itoa(key)), Value: value, Partition: int32(partition)}); home.Partition(r, c.partitions) == partition {
						client.Produce(b.Context(), r, nil)
						sent++
					}
				}
				if err := client.Flush(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
			p, id, took := w.afresh(append(c.args, "--memory", budget, "--partitions", strconv.Itoa(c.partitions))...)
			if copies := len(testrig.ReadTopic(b, w.brokers, id+"-output")); copies != c.partitions*c.records {
				b.Errorf("%d records were copied, not %d", copies, c.partitions*c.records)
			}
			b.ReportMetric(float64(took), "ns/op")
			b.ReportMetric(float64(p.PeakRSS())/(1<<20), "peak-MiB")
			var waiting int64 // each task's next record, which the manual puts on top
			if slices.Contains(c.args, "join=true") {
				waiting = int64(c.partitions * c.size)
			}
			if p.PeakRSS() > ceiling+waiting {
				b.Errorf("the peak was %d MiB", p.PeakRSS()>>20)
			}
		})
	}
}
