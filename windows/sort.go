package windows

import (
	"time"

	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Sort passes on each key's records in order of event time. A record waits until the
// watermark is more than the grace past its time. One that comes after that is late, and
// goes to the late topic and the second stream.
//
// Records of one time go by input topic and partition, and then in the order written.
// Headers and tombstones are kept, and null keys are ignored. If the key has changed, the
// stream is repartitioned through a topic named after the store.
func Sort[K, V any](s processor.Stream[K, V], store *kstore.Definition[K, V], grace time.Duration) (sorted, late processor.Stream[K, V]) {
	checkSorting(s.Topology(), store, grace)
	return timeorder.Sort(s, store, grace)
}

// checkSorting checks what all operators that sort are given.
func checkSorting[K, V any](t *processor.Topology, store *kstore.Definition[K, V], grace time.Duration) checker {
	check := checker{t, store.Name()}
	check.codecs(store.Keys() != nil && store.Values() != nil)
	check.duration("grace", grace, 0)
	return check
}
