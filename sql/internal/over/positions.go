package over

import (
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/types"
)

// lag is given the row's own value, after at most offset others.
func lag(offset int64, fallback *types.Slot) finisher {
	return func(frame []types.Value, own types.Row) (types.Value, error) {
		switch {
		case int64(len(frame)) > offset:
			return frame[0], nil
		case fallback != nil:
			return fallback.Get(own), nil
		}
		return types.Null, nil
	}
}

// ranks count a run's rows, its different times, and the rows that have the last of those.
type ranks struct {
	rows, times, peers  int64
	firstTime, lastTime int64
}

// ranking is ROW_NUMBER, RANK or DENSE_RANK.
type ranking struct {
	name     string
	hasPeers bool
}

func (ranking) begin(p *part, r timedRow) error {
	p.ranks = ranks{rows: 1, times: 1, peers: 1, firstTime: r.First, lastTime: r.First}
	return nil
}

func (k ranking) extend(older, newer *part) {
	a, b := older.ranks, newer.ranks
	both := ranks{rows: a.rows + b.rows, times: a.times + b.times, peers: b.peers, firstTime: a.firstTime, lastTime: b.lastTime}
	if k.hasPeers && a.lastTime == b.firstTime {
		both.times--
		if b.times == 1 {
			both.peers += a.peers
		}
	}
	older.ranks = both
}

func (k ranking) result(frame *part, _ types.Row) (types.Value, error) {
	switch r := frame.ranks; k.name {
	case "RANK":
		return types.Value{N: r.rows - r.peers + 1}, nil
	case "DENSE_RANK":
		return types.Value{N: r.times}, nil
	default:
		return types.Value{N: r.rows}, nil
	}
}

func (ranking) write(dst []byte, p *part) []byte {
	r := p.ranks
	return wire.AppendVarints(dst, r.rows, r.times, r.peers, r.firstTime, r.lastTime)
}

func (ranking) read(in *wire.Cursor, into *part) {
	into.ranks = ranks{in.Varint(), in.Varint(), in.Varint(), in.Varint(), in.Varint()}
}
