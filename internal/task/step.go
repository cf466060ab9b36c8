package task

import "github.com/weirstream/weir/internal/wire/letter"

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
	// calls counts the records that have entered asynchronous steps.
	calls int
	// guessed is what it has reserved without knowing the size.
	guessed int64
	// excused is what it had written before the last result that could be blamed for the limit.
	excused int64
	// inBody is set until its flushes begin, and paused if it has left a remainder, or is one.
	inBody bool
	paused *pausedStep

	// resent is set if the input's record is a letter, and change if it came with an ID.
	resent *letter.Letter
	change *changeID
	born   *Birth // set by an operator that has kept the record

	// timers is set while one of them fires.
	timers *Timers
	// The step has given that many results that may fail alone, and passing is the number
	// of the innermost that is on its way, or zero.
	results, passing int
	flushing         bool
	// stop has the advice of an error policy that has stopped at one of them.
	stop string
}

// ofRecord reports whether the step handles an input record, or goes on with one.
func (s *step) ofRecord() bool { return s.input != nil || s.paused != nil && s.paused.ofRecord }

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
