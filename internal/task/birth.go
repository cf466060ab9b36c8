package task

import (
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Records of one time are sorted by where they were read. A record's cause says that, until it
// has waited for a timer: its cause is then whichever record moved the watermark, which is
// luck. So an operator that has kept a record gives it its birth back, and that travels as a
// header to any later operator that breaks ties.

const birthHeader = "weir-birth"

// A Birth is where the input record that led to another was read, as in a cause.
type Birth struct{ Source, Offset int64 }

// A timer's own results have no such record. In its task they come in a fixed order. Once they
// have left it they are raced: those of several tasks meet in any order.
var (
	timersBirth = Birth{Source: -1}
	RacedBirth  = Birth{Source: -2}
)

// Birth returns that of the record being handled.
func (op *Op) Birth() Birth {
	birth, _ := op.task.birth()
	return birth
}

func (t *Task) birth() (_ Birth, isCause bool) {
	switch s := &t.step; {
	case s.born != nil:
		return *s.born, false
	case s.timers != nil, !s.ofRecord() && s.job == nil:
		return timersBirth, false
	case s.input != nil && s.input.birth != nil:
		return *parseBirth(s.input.birth), false
	}
	return Birth{t.merge.current.Cause.Source, t.merge.current.Cause.Offset}, true
}

func parseBirth(header []byte) *Birth {
	if header == nil {
		return nil
	}
	in := wire.Cursor{Rest: header}
	return &Birth{in.Varint(), in.Varint()}
}

// Bear gives what the operator emits from now on a birth, or with nil the step's own again.
func (op *Op) Bear(birth *Birth) { op.task.step.born = birth }

// WithBirth returns a record that is to wait outside the step, with its birth if it needs one.
func (op *Op) WithBirth(r *record.Raw) *record.Raw {
	if !op.node.LeadsToTies {
		return r
	}
	birth, isCause := op.task.birth()
	switch {
	case isCause:
		return r
	case birth == timersBirth:
		birth = RacedBirth
	}
	return r.WithHeader(birthHeader, wire.AppendVarints(nil, birth.Source, birth.Offset))
}

// TakeBirth gives a job the birth of a record that has waited, and returns its own headers.
func (op *Op) TakeBirth(headers []record.Header) []record.Header {
	rest, header := record.CutHeader(headers, birthHeader)
	op.Bear(parseBirth(header))
	return rest
}
