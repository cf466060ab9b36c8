package task

import "testing"

func TestAnAnnouncementIsStampedWithTheInputThatMadeItDue(t *testing.T) {
	var s stamps
	s.note(100)
	s.apply(&Epoch{}, false)
	s.note(2000)
	s.apply(&Epoch{}, true)
	s.note(2050)
	last := &Epoch{Announcements: make([]Announcement, 1)}
	s.apply(last, false)
	if last.Announcements[0].Time != 2000 {
		t.Errorf("the announcement is stamped %d", last.Announcements[0].Time)
	}
}
