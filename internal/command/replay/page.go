package replay

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/wire/record"
)

// rowOverhead is what a key takes in a map, and in a sorted list of its keys.
const rowOverhead = 96

// A page has the rows of a partition whose keys are in a range, which narrows to fit a limit.
// To let rows go before the end of the log would not do: another writer may have replaced one.
type page struct {
	times       map[string]int64
	from, below string // below is empty while the range has no end
	size, limit int64
}

// note takes a key's next record, which may leave it with no row to withdraw.
func (p *page) note(raw *record.Raw, isRow bool) {
	key := string(raw.Key)
	if key < p.from || p.below != "" && key >= p.below {
		return
	}
	p.drop(key)
	if isRow {
		p.times[key] = raw.Time
		p.size += int64(len(key) + rowOverhead)
	}
	if p.size > p.limit && len(p.times) > 1 {
		upper := slices.Sorted(maps.Keys(p.times))[len(p.times)/2:]
		p.below = upper[0]
		for _, key := range upper {
			p.drop(key)
		}
	}
}

func (p *page) drop(key string) {
	if _, has := p.times[key]; has {
		delete(p.times, key)
		p.size -= int64(len(key) + rowOverhead)
	}
}
