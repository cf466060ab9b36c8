package task

import (
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/internal/wire/record"
)

// An evenLog has a record at each even offset, and reuses its memory.
type evenLog struct {
	record.Reader
	position int64
	raw      record.Raw
	rewinds  int
}

func (l *evenLog) Next() (*record.Raw, error) {
	l.raw.Offset = l.position + l.position%2
	l.raw.Value[0], l.position = byte(l.raw.Offset), l.raw.Offset+1
	return &l.raw, nil
}

func (l *evenLog) Position() int64     { return l.position }
func (l *evenLog) Rewind(offset int64) { l.position, l.rewinds = offset, l.rewinds+1 }

func TestATapeGivesWhatItsReaderWouldAndSeldomFetchesAgain(t *testing.T) {
	const rollbacks = 300
	log := &evenLog{raw: record.Raw{Value: make([]byte, minTapeBytes/100)}}
	tape, random := &tape{Reader: log}, rand.New(rand.NewPCG(1, 0))
	var position, saved int64
	far := 0
	for range rollbacks {
		reads := random.IntN(40)
		if random.IntN(20) == 0 {
			reads, far = 200, far+1
		}
		for range reads {
			raw, _ := tape.Next()
			if want := position + position%2; raw.Offset != want || raw.Value[0] != byte(want) || tape.Position() != want+1 {
				t.Fatalf("from %d it gave %d with the value %d, and is at %d", position, raw.Offset, raw.Value[0], tape.Position())
			}
			if position = raw.Offset + 1; random.IntN(30) == 0 {
				saved = position
				tape.forget(saved)
			}
		}
		tape.start(0)
		tape.Rewind(saved)
		position = saved
	}
	if log.rewinds > far+1 {
		t.Errorf("%d rollbacks, %d of them after many records, fetched again %d times", rollbacks, far, log.rewinds)
	}
}
