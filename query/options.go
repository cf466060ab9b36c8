package query

import (
	"net/url"

	"github.com/weirstream/weir/internal/serve/api"
)

// An Option changes how a key or a range is asked for.
type Option struct{ lag *int64 }

// OrStandby accepts a standby's answer for a task whose owner is dead, slow or still restoring.
// That has only committed values, but they may be old, and a key may be missing.
//
// It sets lag, unless that is nil, to the most changelog offsets that the answer may lack. At
// zero it lacks none. For a range, that is the greatest lag of the pages so far.
func OrStandby(lag *int64) Option {
	if lag == nil {
		lag = new(int64)
	}
	return Option{lag}
}

type options []Option

func (all options) begin(args url.Values) {
	for _, o := range all {
		if o.lag != nil {
			*o.lag = 0
			args.Set("standby", "true")
		}
	}
}

func (all options) note(answer api.Staleness) {
	for _, o := range all {
		if o.lag != nil && answer.Lag != nil {
			*o.lag = max(*o.lag, *answer.Lag)
		}
	}
}
