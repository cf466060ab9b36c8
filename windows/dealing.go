package windows

import (
	"cmp"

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

// runBookMerger joins the runs that two tasks have of one key, as their sessions have been joined.
func runBookMerger(gap int64) func(a, b []byte) ([]byte, error) {
	return func(a, b []byte) ([]byte, error) {
		ours, ourErr := runBookCodec.Decode(a)
		theirs, theirErr := runBookCodec.Decode(b)
		if err := cmp.Or(ourErr, theirErr); err != nil {
			return nil, err
		}
		last := max(ours.lastSpilled, theirs.lastSpilled)
		return runBookCodec.Append(nil, runBook{runs: ours.runs.with(theirs.runs, gap), lastSpilled: last, lastMixed: last})
	}
}

// longerRun chooses between two tasks' spilled runs that have one end.
func longerRun(a, b []byte) ([]byte, error) {
	ours, ourErr := runCodec.Decode(a)
	theirs, theirErr := runCodec.Decode(b)
	if theirs.compare(ours) < 0 {
		a = b
	}
	return a, cmp.Or(ourErr, theirErr)
}
