package windows

import (
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// withRunKeeper runs a function in one step, at a watermark. Runs are open for 1,000 ms.
func withRunKeeper(t *testing.T, watermark int64, do func(*runKeeper[string])) {
	in := processor.NewTopic("in", codec.String, codec.String)
	books := kstore.Define("books", codec.String, runBookCodec, kstore.EventTTL(time.Hour))
	spilled := kstore.Define("spilled", momentCodec{}, runCodec)
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Process(in.Read(t), "keep", func(c *processor.Context, _ processor.Emit[string, string]) (processor.Handler[string, string], error) {
			k := &runKeeper[string]{keyEncoder[string]{keys: codec.String}, 1, 1000, 1000, task.OpOf(c), books.Open(c), spilled.Open(c)}
			return func(processor.Record[string, string]) error {
				do(k)
				return nil
			}, nil
		}, books, spilled)
	})
	processortest.Send(d, in, processor.Record[string, string]{Key: "k", Time: watermark})
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) > 0 {
		t.Fatalf("the step has failed: %q", letters[0].Headers)
	}
}

func TestALongListOfTheFirstReleaseIsSpilledBitByBit(t *testing.T) {
	const n = 1000
	var stored []byte
	for range n {
		stored = appendVarints(stored, 10, 2, -5) // from 10 to 12, from 22 to 24, and so on
	}
	withRunKeeper(t, 100, func(k *runKeeper[string]) {
		book, err := runBookCodec.Decode(stored)
		k.op.Fail(err)
		k.books.Put("k", book)
		for i := range int64(n) {
			was := len(book.runs)
			start := 10 + 12*(i*7%n)
			joined, late, err := k.judge("k", start+1)
			book, _ = k.books.Get("k")
			if joined != (span{start - 5, start}) || late || err != nil || was-len(book.runs) > runsPerSpill {
				t.Errorf("the run from %d is %v, and the book goes from %d to %d: %v", start, joined, was, len(book.runs), err)
				return
			}
		}
		if len(book.runs) > maxBookRuns {
			t.Errorf("the book still has %d runs", len(book.runs))
		}
	})
}

func TestARunOfAnotherTaskHidesNoOpenOne(t *testing.T) {
	long, inside := run{start: 100, end: 1500}, run{start: 1200, end: 1210}
	withRunKeeper(t, 2000, func(k *runKeeper[string]) {
		var books [2][]byte
		for i, r := range []run{long, inside} {
			k.spilled.Put(moment{"k", r.end}, r)
			books[i], _ = runBookCodec.Append(nil, runBook{runs{{start: 1900, end: 1900}}, r.end, processor.NoTime})
		}
		merged, err := runBookMerger(k.gap)(books[0], books[1])
		k.op.Fail(err)
		book, err := runBookCodec.Decode(merged)
		k.op.Fail(err)
		k.books.Put("k", book)
		if joined, late, err := k.judge("k", 500); late || err != nil || joined.last != long.start {
			t.Errorf("the record joins %v, late %t: %v", joined, late, err)
		}
	})
}
