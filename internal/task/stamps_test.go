package task

import "testing"

func TestAMarkIsStampedWithTheInputThatMadeItDue(t *testing.T) {
	var s stamps
	s.note(100)
	s.apply(&Epoch{}, false)
	s.note(2000)
	s.apply(&Epoch{}, true)
	s.note(2050)
	last := &Epoch{Marks: make([]Mark, 1)}
	if s.apply(last, false); last.Marks[0].Time != 2000 {
		t.Errorf("the mark is stamped %d", last.Marks[0].Time)
	}
}
