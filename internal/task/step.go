package task

import "github.com/weirstream/weir/internal/wire/record"

// A step handles one input record, or runs one job. With neither, the task is between steps.
type step struct {
	input *input
	job   Job
	// time is the event time, and origin the watermark where the record came from.
	time, origin int64
	// effects is zero for as long as a failure would need no rollback.
	effects      int
	reportedLate bool
	failure      error
}

// fail keeps the first failure. A nil error is none.
func (s *step) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
}

// guard turns a panic into the step's failure.
func (s *step) guard(f func()) {
	defer func() {
		if value := recover(); value != nil {
			// An earlier error must not hide a panic that stops the instance.
			if err := Recovered(value); s.failure == nil || Fatal(err) && !Fatal(s.failure) {
				s.failure = err
			}
		}
	}()
	f()
}

// letter shares memory with the step's record.
func (s *step) letter(partition int32) Letter {
	if in := s.input; in != nil {
		letter := Letter{Raw: *in.head, Topic: in.topic.Kafka, Partition: in.partition}
		letter.Offset = in.position.Offset
		return letter
	}
	if s.job != nil {
		return s.job.Letter()
	}
	return Letter{Raw: record.Raw{Offset: NoOffset}, Partition: partition}
}
