package sim

import (
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/windows"
)

const orderSpan, orderRows = 30, 3

// Each result depends on many records, so one that is lost or repeated would change others.
var sortedEvents = &app{name: "patterns, and what else sorts", inputs: one, exact: true, define: func(t *processor.Topology, s surroundings) {
	in := read(t, s, "left")
	sorted, _ := windows.Sort(in, store("sorted"), 0)
	processor.Fold(sorted, store("links"), func(link, id int64) (int64, error) { return batch.Link(link, id), nil }).To(simrig.Numbers("chains"))
	kept, _ := windows.Deduplicate(in, store("kept"), windows.Duplicates{Within: orderSpan * ms})
	kept.To(simrig.Numbers("distinct"))
	ofRows, _ := windows.Over(in, store("rows"), windows.LastRows{Count: orderRows}, processor.Sum)
	ofRows.To(simrig.Numbers("row-sums"))
	ofSpans, _ := windows.Over(inBuckets(in), store("spans"), windows.LastSpan{Size: orderSpan * ms}, processor.Sum)
	ofSpans.To(simrig.Numbers("span-sums"))
	windows.First(in, store("first")).To(simrig.Numbers("firsts"))
	windows.Last(in, store("last")).To(simrig.Numbers("lasts"))

	pattern := patterns.Begin("opens", batch.Opens).NotFollowedBy("spoils", batch.Spoils).FollowedBy("closes", batch.Closes).Within(orderSpan * ms)
	found, timedOut, _ := patterns.Find(in, store("partials"), pattern)
	processor.MapValues(found.Merge(timedOut), func(_ string, m patterns.Match[int64]) (int64, error) {
		if m.TimedOut {
			return batch.Pair(m.First("opens"), 0), nil
		}
		return batch.Pair(m.First("opens"), m.First("closes")), nil
	}).To(simrig.Numbers("out"))
}, check: func(r *run) {
	firsts, lasts, chains := batch.Ends(r.sent)
	r.expectLast("firsts", firsts)
	r.expectLast("lasts", lasts)
	r.expectLast("chains", chains)
	r.expectRows("distinct", batch.Distinct(r.sent, orderSpan))
	r.expectRows("row-sums", batch.RowSums(r.sent, orderRows))
	r.expectRows("span-sums", batch.SpanSums(batch.InBuckets(r.sent), orderSpan))
	r.expectRows("out", batch.Sequences(r.sent, orderSpan))
}}
