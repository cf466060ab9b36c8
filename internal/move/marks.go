package move

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// marks has the watermark that each partition has had from each writer.
type marks struct {
	all   [][]int64
	named int // the writers that positions tell of
	// atLowest counts those that are at the lowest.
	lowest, atLowest int64
}

// maxNamed is below the number of writers whose watermarks a position always has room for.
const maxNamed = 256

func (p *Plan) marksOf(pc *parcel) *marks {
	input, m, writers := p.Source.Manifest.Inputs[pc.source], new(marks), 0
	for _, position := range p.Source.Positions[pc.source] {
		writers = max(writers, len(position.Upstream))
	}
	if m.named = writers; writers == 0 || writers >= maxNamed { // one more, who never speaks, stands for those that are not known
		writers++
	}
	for from := range cmp.Or(min(input.Partitions, pc.log.Partitions()), pc.log.Partitions()) {
		position := positionIn(input, p.Source.Positions[pc.source], from, 0)
		m.all = append(m.all, append(position.Upstream, slices.Repeat([]int64{position.Watermark}, writers-len(position.Upstream))...))
	}
	m.findLowest()
	return m
}

func (m *marks) of(from, lane int32) int64 {
	if int(from) < len(m.all) && lane >= 0 && int(lane) < len(m.all[from]) {
		return m.all[from][lane]
	}
	return record.NoTime
}

func (m *marks) findLowest() {
	m.lowest, m.atLowest = m.all[0][0], 0
	for _, watermark := range slices.Concat(m.all...) {
		if watermark < m.lowest {
			m.lowest, m.atLowest = watermark, 0
		}
		if watermark == m.lowest {
			m.atLowest++
		}
	}
}

// raise reports whether an announcement has raised the lowest.
func (m *marks) raise(from int32, a wire.Announcement) bool {
	if int(from) >= len(m.all) {
		return false
	}
	writers := m.all[from]
	if a.Task != wire.EveryTask {
		if int(a.Task) >= m.named {
			return false
		}
		writers = writers[a.Task:][:1]
	}
	for i, watermark := range writers {
		if watermark == m.lowest && a.Watermark > watermark {
			m.atLowest--
		}
		writers[i] = max(watermark, a.Watermark)
	}
	if m.atLowest > 0 {
		return false
	}
	m.findLowest()
	return true
}
