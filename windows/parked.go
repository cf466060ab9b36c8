package windows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/letter"
)

// A window may be too large for a dead letter. So the letter of an evaluation has only
// the cursor as it was, and the journal keeps the records until that letter comes back.

// maxParked bounds the cursor, which is one entry of a store.
const maxParked = 1000

type parked struct {
	Number   int64
	From, To position
}

func (w parked) holds(p position) bool { return !p.before(w.From) && p.before(w.To) }

func (j *journal[K, V]) park(l *letter.Letter) (err error) {
	step, err := codec.OrderedInt64.Decode(l.Key)
	if err != nil || step != evaluateStep {
		return errUnclosed
	}
	cur := j.cursor()
	if len(cur.Parked) >= maxParked {
		return fmt.Errorf("%d windows of one task are dead letters, which is all that it can keep: mend the cause and resend them, or discard them", maxParked)
	}
	was := *cur
	was.Parked = nil
	l.Value, err = json.Marshal(was)
	from := cur.Window.From
	if !cur.Previous.From.before(cur.Swept) && cur.Previous.Len > 0 { // its expired records are wanted too
		from = cur.Previous.From
	}
	cur.Parked = append(cur.Parked, parked{cur.Number, from, cur.Window.To})
	return err
}

func (j *journal[K, V]) again(l *letter.Letter) error {
	var was cursor
	if err := json.Unmarshal(l.Value, &was); err != nil {
		return err
	}
	cur := j.cursor()
	i := slices.IndexFunc(cur.Parked, func(w parked) bool { return w.Number == was.Number })
	if i < 0 {
		return errors.New("the window's records are no longer kept")
	}
	if from := cur.Parked[i].From; from.before(cur.Swept) {
		cur.Swept = from
	}
	cur.Parked = slices.Delete(cur.Parked, i, i+1)
	j.timers.Set(sweepStep, l.Time)
	if l.Action == letter.Discard {
		return nil
	}
	return j.evaluateAt(&was)
}
