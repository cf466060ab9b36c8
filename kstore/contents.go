package kstore

import (
	"bytes"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// contentsOf returns what lets a command dump and load collections.
func contentsOf(kind string, items *plan.Store, members plan.Codec) *plan.Collection {
	c := &plan.Collection{Items: items, Members: members, HasValues: kind != "set", Each: eachItem, Pack: packMap}
	if kind == "list" {
		c.Members, c.Pack = plan.Codec{}, packList
	}
	return c
}

// eachItem takes the key's newest generation, and not the head's, which may have died since.
func eachItem(items *state.Copy, key, encodedHead []byte, visit func(plan.Item) bool) error {
	h, err := decodeHead(encodedHead)
	if err != nil || h.length == 0 {
		return err
	}
	var start []byte
	prefix := wire.AppendSized(nil, key)
	all := state.BeginningWith(prefix)
	all.Backward = true
	err = items.Scan(all, func(last, _ []byte) bool {
		start = bytes.Clone(last[:min(len(last), len(appendNumber(prefix, 0)))])
		return false
	})
	if err != nil || start == nil {
		return err
	}
	return items.Scan(state.BeginningWith(start), func(key, value []byte) bool { return visit(plan.Item{Member: key[len(start):], Value: value}) })
}

func packList(key []byte, items []plan.Item, give func(key, value []byte)) []byte {
	start := appendNumber(wire.AppendSized(nil, key), 0)
	for i, item := range items {
		give(appendNumber(start, int64(i)), item.Value)
	}
	return newHead(len(items), nil, nil)
}

func packMap(key []byte, items []plan.Item, give func(key, value []byte)) []byte {
	start := appendNumber(wire.AppendSized(nil, key), 0)
	for _, item := range items {
		give(append(start, item.Member...), item.Value)
	}
	return newHead(len(items), items[0].Member, items[len(items)-1].Member)
}

func newHead(length int, first, last []byte) []byte {
	encoded, _ := headCodec.Append(nil, head{length: int64(length), added: int64(length), first: string(first), last: string(last)}) // it cannot fail
	return encoded
}
