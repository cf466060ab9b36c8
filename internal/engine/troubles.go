package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/host"
)

var (
	errUnanswered = errors.New("the brokers are slow to answer")
	errHung       = errors.New("a handler or the disk has not returned")
)

// A commitTrouble is what stands in the way of commits, across as many tries as that takes.
type commitTrouble struct {
	attempt host.Attempt
	cause   error
	// specific is set once a write has said where it fails. The transaction then times out,
	// which is not the cause.
	specific bool
}

// noteCommits is given the error of a commit that has just failed, or nil.
func (e *Engine) noteCommits(failure error) {
	was, since := e.commitTrouble, e.core.Uncommitted()
	is := commitTrouble{host.Attempt{Action: "commit"}, cmp.Or(failure, was.cause, errUnanswered), false}
	if was.specific {
		is = was
	}
	if e.writer != nil {
		if attempt, cause := e.writer.Obstacle(); cause != nil && (attempt == was.attempt || !was.specific) {
			is = commitTrouble{attempt, cause, attempt.Topic != ""}
		}
	}
	if since.IsZero() {
		is = commitTrouble{}
	}
	if e.commitTrouble = is; is.attempt != was.attempt {
		e.Cluster.Troubles().Note(was.attempt, nil, since)
	}
	e.Cluster.Troubles().Note(is.attempt, is.cause, since)
}

// noteTask reports a task that is getting nowhere.
func (e *Engine) noteTask(r *runner, now time.Time) {
	cause, since := e.core.Held(r.id), now
	if !r.lentAt.IsZero() && now.Sub(r.lentAt) > hungAfter {
		cause, since = errHung, r.lentAt
	}
	if cause != nil || r.troubled {
		r.troubled = cause != nil
		e.Cluster.Troubles().Note(r.attempt(), cause, since)
	}
}

func (r *runner) attempt() host.Attempt {
	return host.Attempt{Action: "go on with the task " + r.id.String()}
}
