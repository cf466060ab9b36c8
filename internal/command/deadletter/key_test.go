package deadletter

import (
	"testing"

	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/internal/plan"
)

func TestALetterIsPickedByItsKeyAsTheAppReadsIt(t *testing.T) {
	var h held
	h.Keys = plan.CodecOf(debezium.JSON[int64, struct{}]().Keys)
	h.Key = []byte(`{"schema":{"type":"struct","fields":[{"type":"int64","field":"id"}]},"payload":{"id":20}}`)
	for text, want := range map[string]bool{string(h.Key): true, "20": true, "2": false} {
		if h.hasKey(text) != want {
			t.Errorf("--key %s picks it: %v", text, !want)
		}
	}
}
