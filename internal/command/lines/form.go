// Package lines writes a store's entries as JSON Lines, and fills a store from such lines.
package lines

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/printer"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// JSON cannot say all that a codec can: it has no NaN within a struct, no unexported field, and
// only a result for an accumulator's state. So a dump reads each thing that it shows back, as a
// load would. If that gives other bytes, the line has the stored ones too, in hex. A load takes
// those only beside the JSON that they show as, so an edit of one is never lost to the other.

// A form is how one codec's values are written as JSON. It is for one goroutine.
type form struct {
	plan.Codec
	typed   reflected
	auditor *value.Auditor[any]
	// isKey means that bytes are spelt anew, as the app may have another dialect than their writer.
	isKey bool
	// waits means that the codec has lacked a schema's ID, which is not asked for again for each entry.
	waits bool
}

func valuesOf(c plan.Codec) *form {
	if c.Typed == nil || c.Decode == nil {
		c = plan.CodecOf(codec.Bytes)
	}
	methods := reflect.ValueOf(c.Typed)
	typed := reflected{methods.MethodByName("Append"), methods.MethodByName("Decode"), c.Encoding}
	return &form{Codec: c, typed: typed, auditor: value.NewAuditor[any](typed)}
}

func keysOf(c plan.Codec) *form {
	f := valuesOf(c)
	f.isKey = true
	return f
}

// reflected is a codec whose type is known only now. Its values are pointers to the codec's own.
type reflected struct {
	append, decode reflect.Value
	name           encoding.Name
}

func (r reflected) Encoding() encoding.Name { return r.name }

func (r reflected) kind() reflect.Type { return r.decode.Type().Out(0) }

func (r reflected) Append(dst []byte, pointer any) (_ []byte, err error) {
	defer catch(&err)
	results := r.append.Call([]reflect.Value{reflect.ValueOf(dst), reflect.ValueOf(pointer).Elem()})
	err, _ = results[1].Interface().(error)
	return orEmpty(results[0].Bytes()), err
}

func (r reflected) Decode(src []byte) (_ any, err error) {
	defer catch(&err)
	results, pointer := r.decode.Call([]reflect.Value{reflect.ValueOf(src)}), reflect.New(r.kind())
	pointer.Elem().Set(results[0])
	err, _ = results[1].Interface().(error)
	return pointer.Interface(), err
}

// catch makes an error of a panic in the user's code.
func catch(err *error) {
	if panicked := recover(); panicked != nil {
		*err = task.Recovered(panicked)
	}
}

func orEmpty(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// show writes bytes as a query does. It fails only if they may yet be decoded, as when a
// registry cannot be reached.
func (f *form) show(data []byte) (_ json.RawMessage, err error) {
	data = orEmpty(data)
	decode := func() (_ any, err error) {
		defer catch(&err)
		return f.Decode(data)
	}
	decoded, err := decode()
	switch {
	case errors.As(err, new(retryable.Error)):
		return nil, err
	case err != nil:
		return printer.Text(data), nil
	case bytes.HasPrefix(data, []byte("{")) && json.Valid(data) && !isText(reflect.TypeOf(decoded)):
		return printer.Value(data), nil
	}
	return marshal(decoded, data), nil
}

// marshal falls back on a value's bytes.
func marshal(decoded any, data []byte) json.RawMessage {
	switch v := reflect.ValueOf(decoded); {
	case isText(reflect.TypeOf(decoded)) && v.Kind() == reflect.String:
		return printer.Text([]byte(v.String()))
	case isText(reflect.TypeOf(decoded)):
		return printer.Text(v.Bytes())
	case v.CanFloat() && math.IsNaN(v.Float()):
		return json.RawMessage(`"NaN"`)
	case v.CanFloat() && math.IsInf(v.Float(), 1):
		return json.RawMessage(`"Infinity"`)
	case v.CanFloat() && math.IsInf(v.Float(), -1):
		return json.RawMessage(`"-Infinity"`)
	}
	encode := func() (_ json.RawMessage, err error) {
		defer catch(&err)
		return printer.Marshal(decoded)
	}
	text, err := encode()
	if err != nil {
		return fmt.Appendf(nil, `{"hex":"%x"}`, data)
	}
	return text
}

// isText reports whether a type is a string or bytes, with no JSON of its own.
func isText(t reflect.Type) bool {
	return t != nil && (t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8) &&
		t != reflect.TypeFor[json.Number]() && !encoding.HasMarshaler(t)
}

// write returns what show does, and whether a load needs no more.
func (f *form) write(data []byte) (text json.RawMessage, exact bool, _ error) {
	text, err := f.show(data)
	if err != nil || isNull(text) || f.waits {
		return text, false, err
	}
	back, _, unread := f.encode(text)
	f.waits = errors.As(unread, new(retryable.Error))
	exact = unread == nil && bytes.Equal(back, data)
	if f.isKey && unread == nil && !exact {
		spelt, unspelt := f.fromBytes(data)
		exact = unspelt == nil && bytes.Equal(back, spelt)
	}
	return text, exact, nil
}

// read encodes what a line gives as JSON, in hex, or both.
func (f *form) read(text, inHex json.RawMessage) ([]byte, error) {
	if inHex != nil {
		return f.readHex(text, inHex)
	}
	encoded, typed, err := f.encode(text)
	if err != nil {
		return nil, err
	}
	shown, err := f.show(encoded)
	if err == nil {
		err = agree(text, shown)
	}
	if err == nil && typed != nil {
		err = f.auditor.Check(typed)
	}
	return encoded, err
}

var errEdited = errors.New("it is not what the hex beside it holds: leave the hex out if the JSON is meant")

func (f *form) readHex(text, inHex json.RawMessage) ([]byte, error) {
	var digits string
	notText := json.Unmarshal(inHex, &digits)
	data, notHex := hex.DecodeString(digits)
	if cmp.Or(notText, notHex) != nil {
		return nil, fmt.Errorf("%.100s is not a string of hex digits", inHex)
	}
	shown, err := f.show(data)
	switch {
	case err != nil:
		return nil, err
	case text != nil && cmp.Or(agree(text, shown), agree(shown, text)) != nil:
		return nil, errEdited
	}
	return f.fromBytes(orEmpty(data))
}

func (f *form) fromBytes(data []byte) ([]byte, error) {
	decoded, err := f.typed.Decode(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the store's codec cannot read its bytes: %w", err)
	case f.isKey:
		return f.typed.Append(nil, decoded)
	}
	return data, nil
}

// encode also returns the value that it has encoded, unless the codec has parsed the text itself.
func (f *form) encode(text json.RawMessage) (encoded []byte, typed any, err error) {
	defer catch(&err)
	if err := checkCharacters(text); err != nil {
		return nil, nil, err
	}
	if presenter, presents := f.Typed.(plan.Presenter); presents {
		encoded, err = presenter.Parse(unquoted(text))
		return orEmpty(encoded), nil, err
	}
	pointer := reflect.New(f.typed.kind())
	if err := unmarshal(text, pointer); err != nil {
		return nil, nil, err
	}
	encoded, err = f.typed.Append(nil, pointer.Interface())
	return encoded, pointer.Interface(), err
}

// fromText returns the JSON for what a tool that prints all as text has put in a string.
func (f *form) fromText(text json.RawMessage) json.RawMessage {
	inner := []byte(unquoted(text))
	switch {
	case !json.Valid(inner):
		return text
	case !isText(f.typed.kind()):
		return inner
	case f.Encoding.Format == "json" && inner[0] == '"': // the quotes are the codec's
		shown, _ := f.show(inner) // JSON waits for nothing
		return shown
	}
	return text
}
