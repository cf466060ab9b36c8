package connector

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// show sets how commands see the table's records: text as it is, and Avro as JSON.
func (t *Table) show(topic *plan.Topic) {
	codecOf := func(p *part, subject string) plan.Codec {
		if p == nil || !p.isAvro() {
			return plan.CodecOf(codec.String)
		}
		return plan.CodecOf[[]byte](avroPresenter{codec.Bytes, p, topic, subject})
	}
	topic.Keys, topic.Values = codecOf(t.key, keySubject), codecOf(t.value, valueSubject)
}

// An avroPresenter is a plan.Presenter. It opens a reader for each record, as any goroutine may call it.
type avroPresenter struct {
	codec.Codec[[]byte]
	part    *part
	topic   *plan.Topic
	subject string
}

func (a avroPresenter) Encoding() encoding.Name { return encoding.Compose(wordOf(a.part.name.Value)) }

var opLetters = [...]string{format.Nothing: "m", format.Insert: "c", format.Update: "u", format.Delete: "d", format.Truncate: "t"}

func (a avroPresenter) Present(src []byte) (json.RawMessage, error) {
	p := a.part
	if changelog, is := p.Format.(format.Changelog); is {
		c, err := changelog.NewChangeReader(format.Every(p.row), nil).Read(src)
		if err != nil {
			return nil, err
		}
		return fmt.Appendf(nil, `{"before":%s,"after":%s,"op":%q}`, a.object(c.Before), a.object(c.After), opLetters[c.Op]), nil
	}
	values := make([]types.Value, len(p.columns))
	if err := p.plain().NewReader(format.Every(p.row)).Read(src, values); err != nil {
		return nil, err
	}
	return a.object(values), nil
}

func (a avroPresenter) object(values []types.Value) []byte {
	row := types.Null
	if values != nil {
		row = a.part.row.RowValue(values...)
	}
	return format.AppendJSON(nil, a.part.row, row)
}

func (a avroPresenter) Parse(text string) ([]byte, error) {
	p := a.part
	if p.isChangelog() {
		return nil, errors.New("a change in Avro cannot be given as JSON: give its bytes, or discard the letter and update the row again")
	}
	if err := p.CanWrite(); err != nil {
		return nil, err
	}
	values := make([]types.Value, len(p.columns))
	if err := format.JSON(p.row).NewReader(format.Every(p.row)).Read([]byte(text), values); err != nil {
		return nil, err
	}
	return p.plain().NewWriter(a.topic.Kafka+a.subject).Append(nil, values)
}
