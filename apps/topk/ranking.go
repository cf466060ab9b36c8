package topk

import (
	"cmp"
	"slices"
	"strings"
)

type entry struct {
	Word  string `json:"word"`
	Count int64  `json:"count"`
}

func commonestFirst(a, b entry) int {
	if order := cmp.Compare(b.Count, a.Count); order != 0 {
		return order
	}
	return strings.Compare(a.Word, b.Word)
}

// A ranking has distinct words, in the order of commonestFirst.
type ranking []entry

// with adds a new word in place, and keeps the first k.
func (r ranking) with(e entry, k int) ranking {
	if len(r) < k || commonestFirst(e, r[k-1]) < 0 {
		place, _ := slices.BinarySearchFunc(r, e, commonestFirst)
		r = slices.Insert(r, place, e)
	}
	return r[:min(len(r), k)]
}
