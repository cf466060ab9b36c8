package formats

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/codec"
)

// mendTimerResults corrects, in memory, results that the first release had already written
// wrongly: there a timer could find a key that had expired before it. What a timer of
// timersAndExpiry should find is worked out from the sample's input alone.
func (stored *sample) mendTimerResults(t *testing.T) {
	keyAt := map[int64]string{}
	for _, part := range stored.Topics["operators-input"] {
		for _, r := range part.Records {
			at, err := codec.Int64.Decode(r.Value)
			if err != nil {
				t.Fatal(err)
			}
			keyAt[at] = string(r.Key)
		}
	}
	isKept := func(timer int64) bool {
		for put := timer - seenFor.Milliseconds(); put < timer; put++ {
			if key, found := keyAt[put]; found && key == keyAt[timer-timerDelay] {
				return true
			}
		}
		return false
	}
	for _, part := range stored.Topics["operators-output"] {
		for i, r := range part.Records {
			var timer int64
			if _, err := fmt.Sscanf(string(r.Key), "timer%d true", &timer); err == nil && !isKept(timer) {
				part.Records[i].Key, part.Records[i].Value = fmt.Appendf(nil, "timer%d false", timer), []byte("false")
			}
		}
	}
}
