package fetch

import (
	"slices"

	"github.com/weirstream/weir/internal/wire/record"
)

// Preview shows the records that are in memory, and has the stream keep more of them from now on.
func (s *Stream) Preview(visit func(*record.Raw) bool) {
	s.fetcher.mu.Lock()
	queue := slices.Clone(s.queue)
	s.previewed = true
	s.fetcher.mu.Unlock()
	current := decoder{header: s.decoder.header, left: s.decoder.left, rest: s.decoder.rest}
	more := s.decoder.file == nil && current.show(visit)
	for _, b := range queue {
		if !more || b.spilled != nil {
			return
		}
		if b.size > 0 {
			d := decoder{fetcher: s.fetcher, end: b.next, previews: true}
			more = d.open(b.bytes) == nil && d.show(visit)
			d.release()
		}
	}
}

// show reports whether it has come to the end of the batch.
func (d *decoder) show(visit func(*record.Raw) bool) bool {
	for d.left > 0 {
		if raw, err := d.next(); err != nil || !visit(raw) {
			return false
		}
	}
	return true
}
