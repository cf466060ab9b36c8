package fetch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/internal/wire/record"
)

func TestAPreviewShowsWhatComesAndDisturbsNothing(t *testing.T) {
	r := newRig(t, 1, Options{})
	var values []string
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.SnappyCompression(), kgo.NoCompression(), kgo.ZstdCompression()} {
		var batch []*kgo.Record
		for range 5 {
			values = append(values, strings.Repeat(fmt.Sprint(len(values), " "), 1000))
			batch = append(batch, kgo.StringRecord(values[len(values)-1]))
		}
		producer := testrig.Client(t, r.ListenAddrs(), kgo.DefaultProduceTopic("input"), kgo.ProducerBatchCompression(codec))
		if err := producer.ProduceSync(t.Context(), batch...).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	s := r.open(0)
	for i, want := range values {
		head, err := r.next(s)
		r.await("the rest to be shown", func() bool {
			var shown []string
			s.Preview(func(raw *record.Raw) bool {
				shown = append(shown, string(raw.Value))
				return true
			})
			return slices.Equal(shown, values[i+1:])
		})
		if err != nil || string(head.Value) != want {
			t.Fatalf("record %d is %.20q (%v)", i, head.Value, err)
		}
	}
	if _, err := s.Next(); err != nil || r.held.Load() != 0 {
		t.Errorf("%d bytes are still held (%v)", r.held.Load(), err)
	}
}
