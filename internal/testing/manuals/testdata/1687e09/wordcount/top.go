package wordcount

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

const maxTop = 1000

// topOfPartition and topOfAll are the function "top": the n commonest words.
func topOfPartition(c processor.Call, words *kstore.Store[string, int64]) (top []total, err error) {
	n, err := howMany(c)
	if err != nil {
		return nil, err
	}
	for word, count := range words.All() {
		if top = append(top, total{word, count}); len(top) > 2*maxTop {
			top = best(top, n)
		}
	}
	return best(top, n), nil
}

func topOfAll(c processor.Call, partitions [][]total) ([]total, error) {
	n, err := howMany(c)
	return append([]total{}, best(slices.Concat(partitions...), n)...), err
}

func howMany(c processor.Call) (int, error) {
	n, err := processor.Arg(c, "n", 10)
	if err == nil && (n < 1 || n > maxTop) {
		return 0, fmt.Errorf("n must be from 1 to %d", maxTop)
	}
	return n, err
}

func best(totals []total, n int) []total {
	slices.SortFunc(totals, func(a, b total) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Word, b.Word)) })
	return totals[:min(n, len(totals))]
}
