package connector

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A keyCodec has the keys of an upsert table's topic, which decode to canonical ones. A key's home
// goes by what Append writes. That is what Flink and Weir's own sinks write, so their records are at
// home where they lie, and those of any other producer are carried there.
//
// Avro has no one spelling, as a schema's ID is part of it, and a reader must register nothing.
// So its homes go by the canonical key.
type keyCodec struct {
	part *part
	name encoding.Name
	// spells is false if Append leaves a key canonical.
	spells bool
	tools  sync.Pool
}

type keyTools struct {
	reader format.Reader
	writer format.Writer
	values []types.Value
	key    []byte
}

func newKeyCodec(t *Table) codec.Codec[types.Key] {
	p := t.key
	c := &keyCodec{part: p, name: encoding.Of(format.KeyCodec(t.KeyType())), spells: !p.isAvro() && p.CanWrite() == nil}
	if c.spells {
		var options []string
		for _, o := range t.Options {
			if p.takes(o) {
				options = append(options, o.Key+"="+o.Value)
			}
		}
		slices.Sort(options)
		c.name = encoding.Compose("sql-"+wordOf(p.name.Value), c.name)
		c.name.Spelling = strings.Join(slices.Concat(p.row.FieldNames(), options), " ")
	}
	c.tools.New = func() any {
		tools := &keyTools{reader: p.plain().NewReader(format.Every(p.row)), values: make([]types.Value, len(p.columns))}
		if c.spells {
			tools.writer = p.plain().NewWriter("")
		}
		return tools
	}
	return c
}

func (c *keyCodec) Encoding() encoding.Name { return c.name }

func (c *keyCodec) Decode(src []byte) (types.Key, error) {
	tools := c.tools.Get().(*keyTools)
	defer c.tools.Put(tools)
	if err := tools.reader.Read(src, tools.values); err != nil {
		return "", err
	}
	tools.key = tools.key[:0]
	for i, f := range c.part.row.Fields {
		tools.key = f.Type.AppendKey(tools.key, tools.values[i])
	}
	return types.Key(tools.key), nil
}

var errNullKey = errors.New("the key is NULL")

// Append is also given the keys of whatever the table is joined to, and may refuse those.
func (c *keyCodec) Append(dst []byte, key types.Key) ([]byte, error) {
	if !c.spells {
		return append(dst, key...), nil
	}
	tools := c.tools.Get().(*keyTools)
	defer c.tools.Put(tools)
	tools.key = append(tools.key[:0], key...)
	values, err := c.part.row.UnpackKey(tools.values[:0], tools.key)
	if err != nil {
		return nil, err
	}
	spelt, err := tools.writer.Append(dst, values)
	if err == nil && spelt == nil {
		err = errNullKey
	}
	return spelt, err
}
