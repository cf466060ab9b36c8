package task

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/wire/record"
)

// A tape is a reader that keeps what it gives for a while after a rollback. Bad records come
// in runs, and the next rollback then need not fetch its input again.
type tape struct {
	record.Reader
	// kept has every record from an offset on, and played counts those that have been given.
	kept   []*record.Raw
	from   int64
	played int
	// room is how many bytes it will yet record. With none it is off.
	room int64
	// position is the reader's while some are yet to be played.
	position int64
	given    record.Raw // a copy, as the task changes its fields
}

const minTapeBytes = 256 << 10

// start has it record so many bytes more.
func (t *tape) start(bytes int64) {
	if t.room <= 0 {
		t.from = t.Reader.Position()
	}
	t.room = max(bytes, minTapeBytes)
}

// forget lets go of the records before an offset, which must have been played.
func (t *tape) forget(offset int64) {
	n := min(t.find(offset), t.played)
	clear(t.kept[:n])
	t.kept, t.played, t.from = t.kept[n:], t.played-n, max(t.from, offset)
}

func (t *tape) find(offset int64) int {
	i, _ := slices.BinarySearchFunc(t.kept, offset, func(r *record.Raw, offset int64) int { return cmp.Compare(r.Offset, offset) })
	return i
}

func (t *tape) playing() bool { return t.played < len(t.kept) }

func (t *tape) Next() (*record.Raw, error) {
	if t.playing() {
		t.given = *t.kept[t.played]
		t.played, t.position = t.played+1, t.given.Offset+1
		return &t.given, nil
	}
	raw, err := t.Reader.Next()
	if raw == nil || t.room <= 0 {
		return raw, err
	}
	if t.room -= int64(raw.Size()); t.room > 0 {
		t.kept, t.played = append(t.kept, cloneRaw(raw)), t.played+1
	} else {
		t.kept, t.played, t.given = nil, 0, record.Raw{}
	}
	return raw, err
}

func (t *tape) Position() int64 {
	if t.playing() {
		return t.position
	}
	return t.Reader.Position()
}

func (t *tape) AtEnd() bool { return !t.playing() && t.Reader.AtEnd() }

func (t *tape) Rewind(offset int64) {
	if t.room > 0 && t.from <= offset && offset <= t.Reader.Position() {
		t.played, t.position = t.find(offset), offset
		return
	}
	t.kept, t.played, t.from = nil, 0, offset
	t.Reader.Rewind(offset)
}
