package lines

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// fields has a line's, by their names in lower case.
type fields map[string]json.RawMessage

var (
	// aliases are those of kcat -J, and of other tools that print records.
	aliases = map[string]string{"ts": "time", "timestamp": "time"}
	// passedOver say where such a tool has found a record.
	passedOver = []string{"topic", "partition", "offset", "broker", "tstype", "timestamptype", "headers", "key_schema_id", "value_schema_id"}
	known      = []string{"key", "keyhex", "value", "valuehex", "payload", "time"}

	errNoObject = errors.New(`each line must hold one whole JSON object, as in {"key":"a","value":1}`)
	errTasksOwn = errors.New("the entry belongs to a task and not to its key, so it cannot be loaded: use `state save` and `state restore`")
)

func fieldsOf(line []byte) (fields, error) {
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("%w: %w", err, errNoObject)
	}
	decoder, found := json.NewDecoder(bytes.NewReader(line)), fields{}
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil, errNoObject
	}
	for decoder.More() { // it is valid
		var text json.RawMessage
		token, _ := decoder.Token()
		_ = decoder.Decode(&text)
		name := strings.ToLower(strings.TrimSpace(fmt.Sprint(token)))
		name = cmp.Or(aliases[name], name)
		switch {
		case name == "task":
			return nil, errTasksOwn
		case slices.Contains(passedOver, name):
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("there is no field %.100q: a line has a key, a value and perhaps a time", token)
		case found[name] != nil:
			return nil, fmt.Errorf("the field %q comes twice", name)
		case !isNull(text) || name == "key" || name == "value" || name == "payload": // a table's rows all have every column
			found[name] = text
		}
	}
	return found, nil
}

// An entry is what one line says of a key.
type entry struct {
	line int64
	time int64 // or record.NoTime
	// items is empty for a deletion, and has just one, with no member, unless it is a collection.
	items []plan.Item
}

func (e entry) append(dst []byte) []byte {
	dst = wire.AppendVarints(dst, e.line, e.time)
	for _, item := range e.items {
		dst = wire.AppendSized(wire.AppendSized(dst, item.Member), item.Value)
	}
	return dst
}

func decodeEntry(src []byte) (entry, error) {
	c := wire.Cursor{Rest: src}
	e := entry{line: c.Varint(), time: c.Varint()}
	for len(c.Rest) > 0 && c.Err() == nil {
		e.items = append(e.items, plan.Item{Member: c.Take(c.Uvarint()), Value: c.Take(c.Uvarint())})
	}
	return e, c.Err()
}

// A parser reads the lines for one store.
type parser struct {
	store                 *plan.Store
	keys, members, values *form
}

func newParser(s *plan.Store) parser {
	if c := s.Collection; c != nil {
		return parser{s, keysOf(s.Keys), keysOf(c.Members), valuesOf(c.Items.Values)}
	}
	return parser{s, keysOf(s.Keys), nil, valuesOf(s.Values)}
}

// bareFloat matches what Python writes for a float that JSON lacks.
var bareFloat = regexp.MustCompile(`((?i:"value")\s*:\s*)(NaN|-?Infinity)`)

func (p parser) parse(line []byte) (key []byte, e entry, _ error) {
	if reflect.Zero(p.values.typed.kind()).CanFloat() && !json.Valid(line) {
		line = bareFloat.ReplaceAll(line, []byte(`$1"$2"`))
	}
	f, err := fieldsOf(line)
	if err != nil {
		return nil, e, err
	}
	if payload := f["payload"]; payload != nil {
		if f["value"] != nil {
			return nil, e, errors.New("it has both a value and a payload")
		}
		f["key"], f["value"] = p.keys.fromText(f["key"]), p.values.fromText(payload)
	}
	if key, err = f.read("key", p.keys); err != nil {
		return nil, e, err
	}
	if e.time, err = timeIn(f["time"]); err != nil {
		return nil, e, err
	}
	switch {
	case isNull(f["value"]) && f["valuehex"] == nil:
	case p.store.Collection != nil:
		e.items, err = p.parseItems(f)
	default:
		e.items = make([]plan.Item, 1)
		e.items[0].Value, err = f.read("value", p.values)
	}
	if err == nil && len(e.items) > 0 && p.store.ExpiresOnEvents && e.time == record.NoTime {
		err = errors.New(`the store's TTL goes by event time, so each line needs a "time": when its key was last put, in Unix milliseconds or RFC 3339`)
	}
	return key, e, err
}

func (f fields) read(name string, as *form) ([]byte, error) {
	text, inHex := f[name], f[name+"hex"]
	switch {
	case inHex != nil:
	case text == nil:
		return nil, fmt.Errorf("it has no %q", name)
	case isNull(text):
		return nil, fmt.Errorf("the %s is null", name)
	}
	encoded, err := as.read(text, inHex)
	if err != nil {
		return nil, fmt.Errorf("the %s: %w", name, err)
	}
	return encoded, nil
}

func timeIn(text json.RawMessage) (millis int64, _ error) {
	if text == nil {
		return record.NoTime, nil
	}
	if at, err := time.Parse(time.RFC3339Nano, strings.Replace(unquoted(text), " ", "T", 1)); err == nil {
		return at.UnixMilli(), nil
	}
	const year10000 = 253_402_300_800_000
	if json.Unmarshal(asInteger([]byte(unquoted(text))), &millis) != nil || millis <= -year10000 || millis >= year10000 {
		return 0, fmt.Errorf("the time %.100s is neither Unix milliseconds nor RFC 3339", text)
	}
	return millis, nil
}

// parseItems keeps the last of a member that comes twice.
func (p parser) parseItems(f fields) ([]plan.Item, error) {
	var texts, hexes []json.RawMessage
	if json.Unmarshal(f["value"], &texts) != nil {
		return nil, errors.New(`the store has collections, so each value must be an array: of a list's items, a set's members, or a map's {"key","value"}`)
	}
	if f["valuehex"] == nil {
		hexes = make([]json.RawMessage, len(texts))
	} else if json.Unmarshal(f["valuehex"], &hexes) != nil || len(hexes) != len(texts) {
		return nil, fmt.Errorf("the value: %w", errEdited)
	}
	items := make([]plan.Item, len(texts))
	for i, text := range texts {
		var err error
		if items[i], err = p.parseItem(text, hexes[i]); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	if p.store.Collection.Members.Typed == nil {
		return items, nil
	}
	slices.Reverse(items)
	slices.SortStableFunc(items, func(a, b plan.Item) int { return bytes.Compare(a.Member, b.Member) })
	return slices.CompactFunc(items, func(a, b plan.Item) bool { return bytes.Equal(a.Member, b.Member) }), nil
}

func (p parser) parseItem(text, inHex json.RawMessage) (item plan.Item, err error) {
	switch c := p.store.Collection; {
	case c.Members.Typed == nil:
		item.Value, err = p.values.read(text, inHex)
	case !c.HasValues:
		item.Member, err = p.members.read(text, inHex)
	default:
		f, err := fieldsOf(text)
		if err != nil {
			return item, err
		}
		member, keyErr := f.read("key", p.members)
		value, valueErr := f.read("value", p.values)
		return plan.Item{Member: member, Value: value}, cmp.Or(keyErr, valueErr)
	}
	return item, err
}
