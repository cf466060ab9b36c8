package windows

import (
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/combine"
	"github.com/weirstream/weir/processor"
)

// A result has the headers of its latest record. Panes, piles and sessions are merged in
// an order that depends on the commits, so a tie cannot go to whichever came last. Each
// record's headers are instead packed behind its offset, and the highest bytes win.

// packedHeaders are a rank, after its length, and then each header. They are empty if there
// are none. As a string, they can have any number of holders.
type packedHeaders string

func appendPacked(dst, rank []byte, headers []processor.Header) []byte {
	return appendHeaders(appendSized(dst, rank), headers)
}

// pack is for headers that never compete with others.
func pack(headers []processor.Header) packedHeaders {
	if len(headers) == 0 {
		return ""
	}
	return packedHeaders(appendPacked(nil, nil, headers))
}

// unpack returns headers in memory of their own.
func (p packedHeaders) unpack() (headers []processor.Header, err error) {
	if p == "" {
		return nil, nil
	}
	_, rest, err := readSized([]byte(p))
	for len(rest) > 0 && err == nil {
		var h processor.Header
		h, rest, err = readHeader(rest)
		headers = append(headers, h)
	}
	return headers, err
}

// lastHeader has a record's packed headers, between the two halves of an aggregate.
const lastHeader = "weir-last"

// RankedByTime has a combiner choose headers as a cell does.
func (paneKey[K]) RankedByTime() {}

var _ combine.Ranked = paneKey[int]{}

// ranked returns the one header that stands for those of the record being handled.
func ranked(c *processor.Context, headers []processor.Header) []processor.Header {
	id, _ := c.MessageID()
	rank := appendOrdered(appendOrdered(make([]byte, 0, 16), id.Offset), int64(id.Index))
	return []processor.Header{{Key: lastHeader, Value: appendPacked(make([]byte, 0, 128), rank, headers)}}
}

// packedIn undoes ranked.
func packedIn(headers []processor.Header) packedHeaders {
	for _, h := range headers {
		if h.Key == lastHeader {
			return packedHeaders(h.Value)
		}
	}
	return ""
}

// yieldsTo reports whether a record or a cell has a better claim to give its headers.
func (p *part[A]) yieldsTo(own, headers packedHeaders, time int64) bool {
	return !p.filled || time > p.time || time == p.time && headers > own
}

// A rowMap has a cell for each key. The headers are kept apart, so that rows with none
// are small, and hold no pointer for the collector to follow.
type rowMap[A any] struct {
	*combine.Map[part[A]]
	headers map[string]packedHeaders
}

func newRowMap[A any](op *task.Op) *rowMap[A] {
	return &rowMap[A]{task.NewMap[part[A]](op), map[string]packedHeaders{}}
}

// note is called before something is added to a key's total. It returns about how many
// bytes that took.
func (m *rowMap[A]) note(key []byte, total *part[A], headers packedHeaders, time int64) (added int) {
	const entryBytes = 48
	own, had := m.headers[string(key)]
	if own == headers || !total.yieldsTo(own, headers, time) {
		return 0
	}
	if !had {
		added = entryBytes + len(key)
	}
	m.headers[string(key)] = headers
	return added + max(0, len(headers)-len(own))
}

func (m *rowMap[A]) cellOf(r row[A]) cell[A] { return cell[A]{r.part, m.headers[string(r.key)]} }
