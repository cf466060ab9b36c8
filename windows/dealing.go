package windows

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

// keyAfterSpan and groupOfContest return what the operators' repartitions are grouped by.
func keyAfterSpan(key []byte) ([]byte, error) {
	var last, width int64
	return readVarints(key, &last, &width)
}

func groupOfContest(key []byte) ([]byte, error) {
	group, _, err := readSized(key)
	return group, err
}

// judgesNotes is for the store by which records are found late. Before a repartition, nothing says
// which task gets a key's next record, so each is told of the windows that any other has opened.
func judgesNotes(store string, merge func(a, b []byte) ([]byte, error)) processor.Resource {
	return plan.Dealt(store, plan.Dealing{Copied: true, Merge: merge})
}

func either(a, _ []byte) ([]byte, error) { return a, nil }

// runsMerger joins the runs that two tasks have of one key, as their sessions have been joined.
func runsMerger(gap int64) func(a, b []byte) ([]byte, error) {
	return func(a, b []byte) ([]byte, error) {
		ours, ourErr := runsCodec.Decode(a)
		theirs, theirErr := runsCodec.Decode(b)
		if err := cmp.Or(ourErr, theirErr); err != nil {
			return nil, err
		}
		all := slices.Concat(ours, theirs)
		slices.SortFunc(all, func(a, b run) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.floor, b.floor)) })
		var joined runs
		for _, r := range all {
			last := len(joined) - 1
			if last < 0 || r.end > joined[last].end && joined[last].end < max(r.start-gap, r.floor) {
				joined = append(joined, r)
			} else {
				joined[last].end = max(joined[last].end, r.end)
			}
		}
		return runsCodec.Append(nil, joined)
	}
}
