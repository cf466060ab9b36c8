package format_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	long, text, stamp = types.BigIntType, types.StringType, types.Sized(types.Timestamp, 3)

	nexmark = types.RowOf(
		field("event_type", types.IntType),
		field("person", types.RowOf(field("id", long), field("name", text), field("emailAddress", text), field("creditCard", text),
			field("city", text), field("state", text), field("dateTime", stamp), field("extra", text))),
		field("auction", types.RowOf(field("id", long), field("itemName", text), field("description", text), field("initialBid", long), field("reserve", long),
			field("dateTime", stamp), field("expires", stamp), field("seller", long), field("category", long), field("extra", text))),
		field("bid", types.RowOf(field("auction", long), field("bidder", long), field("price", long), field("channel", text),
			field("url", text), field("dateTime", stamp), field("extra", text))))

	// Nexmark's q0 reads most of a bid, and q2 little. Both need each kind's time.
	q0Paths = []format.Path{{0}, {1, 6}, {2, 5}, {3, 0}, {3, 1}, {3, 2}, {3, 5}, {3, 6}}
	q2Paths = []format.Path{{0}, {1, 6}, {2, 5}, {3, 0}, {3, 2}, {3, 5}}
)

func field(name string, t *types.Type) types.Field { return types.Field{Name: name, Type: t} }

// nexmarkRecords have the proportions and about the sizes of Nexmark's own.
func nexmarkRecords(n int) (records [][]byte) {
	r := rand.New(rand.NewPCG(1, 2))
	letters := func(about int) []byte {
		s := make([]byte, about*4/5+r.IntN(about*2/5+1))
		for i := range s {
			s[i] = byte('a' + r.IntN(26))
		}
		return s
	}
	for i := range n {
		at := fmt.Sprintf("2026-01-05 14:%02d:%02d.%03d", i/60%60, i%60, r.IntN(1000))
		switch {
		case i%50 == 0:
			records = append(records, fmt.Appendf(nil, `{"event_type":0,"person":{"id":%d,"name":"%s","emailAddress":"%s","creditCard":"%s","city":"%s","state":"OR",`+
				`"dateTime":"%s","extra":"%s"},"auction":null,"bid":null}`, 1000+i, letters(12), letters(16), letters(19), letters(8), at, letters(140)))
		case i%50 < 4:
			records = append(records, fmt.Appendf(nil, `{"event_type":1,"person":null,"auction":{"id":%d,"itemName":"%s","description":"%s","initialBid":%d,"reserve":%d,`+
				`"dateTime":"%s","expires":"%[6]s","seller":%d,"category":12,"extra":"%s"},"bid":null}`,
				1000+i, letters(12), letters(50), r.IntN(1e6), r.IntN(1e7), at, r.IntN(1e5), letters(380)))
		default:
			records = append(records, fmt.Appendf(nil, `{"event_type":2,"person":null,"auction":null,"bid":{"auction":%d,"bidder":%d,"price":%d,"channel":"%s",`+
				`"url":"https://www.nexmark.com/%s/item.htm?query=1","dateTime":"%s","extra":"%s"}}`,
				1e5+r.IntN(1e5), 1e4+r.IntN(1e4), r.Int64N(types.PowerOfTen(3+r.IntN(6))), letters(9), letters(24), at, letters(68)))
		}
	}
	return records
}

func TestReadingNexmarkAllocatesNothing(t *testing.T) {
	reader, values, records := format.JSON(nexmark).NewReader(q0Paths), make([]types.Value, len(q0Paths)), nexmarkRecords(100)
	allocations := testing.AllocsPerRun(3, func() {
		for _, record := range records {
			if err := reader.Read(record, values); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkReadNexmark(b *testing.B) {
	records, size := nexmarkRecords(5000), 0
	for _, record := range records {
		size += len(record)
	}
	for name, paths := range map[string][]format.Path{"q0": q0Paths, "q2": q2Paths, "whole": format.Every(nexmark)} {
		b.Run(name, func(b *testing.B) {
			reader, values := format.JSON(nexmark).NewReader(paths), make([]types.Value, len(paths))
			b.SetBytes(int64(size / len(records)))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := reader.Read(records[i%len(records)], values); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
