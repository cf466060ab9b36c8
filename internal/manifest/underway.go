package manifest

import (
	"time"

	"github.com/weirstream/weir/internal/kafka"
)

// An UnderWay is the refusal of an instance while another migrates the state.
type UnderWay struct {
	By string
	// At is its last sign of life.
	At time.Time
}

func (u UnderWay) Error() string { return "the instance " + u.By + " is migrating the state" }

// CheckNoneUnderWay returns an UnderWay, unless the applicant has outlasted that. The manifest may be nil.
func (m *Manifest) CheckNoneUnderWay(a Applicant) error {
	if m == nil || m.Move == nil || m.Move.By == "" || m.Move.By == a.InstanceID || m.Move.At.Equal(a.Outlasted) {
		return nil
	}
	return kafka.Permanent{Err: UnderWay{m.Move.By, m.Move.At}}
}
