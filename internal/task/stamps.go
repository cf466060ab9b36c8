package task

// stamps follow the Kafka timestamps of input through the stages, for
// Policy.StampInputTime. Each is the oldest since it was last used, or zero.
type stamps struct {
	records, announcements int64
	// last serves an epoch that read nothing, and goes on with the work of the one before.
	last int64
}

func (s *stamps) note(sentAt int64) {
	if s.records == 0 || sentAt < s.records {
		s.records = sentAt
	}
}

// apply stamps an epoch. An announcement that is still owed keeps the time at which it fell due.
func (s *stamps) apply(epoch *Epoch, announcementOwed bool) {
	if s.records > 0 {
		s.last = s.records
	}
	s.records = 0
	if s.last == 0 {
		return
	}
	if s.announcements == 0 || s.last < s.announcements {
		s.announcements = s.last
	}
	for i := range epoch.Records {
		epoch.Records[i].Time = s.last
	}
	for i := range epoch.Announcements {
		epoch.Announcements[i].Time = s.announcements
	}
	if !announcementOwed {
		s.announcements = 0
	}
}
