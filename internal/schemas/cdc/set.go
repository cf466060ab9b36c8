package cdc

import (
	"bytes"
	"encoding"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/value"
)

// set puts a datum in a zero value, which may hold anything after an error.
func (t *target) set(dst reflect.Value, d datum) (err error) {
	var text string
	switch t.form {
	case formBool:
		return setBool(dst, d)
	case formInt, formUint, formBigInt:
		return setInteger(dst, d)
	case formFloat:
		f, err := d.float(t.typ.Bits())
		dst.SetFloat(f)
		return err
	case formRat:
		text, err = d.finite()
		pointerTo[*big.Rat](dst).SetString(text)
	case formNumber:
		text, err = d.finite()
		dst.SetString(text)
	case formString:
		text, err = d.string()
		dst.SetString(text)
	case formTime:
		*pointerTo[*time.Time](dst), err = d.instant()
	case formDuration:
		*pointerTo[*time.Duration](dst), err = d.duration()
	case formBytes:
		return setBytes(dst, d)
	case formUnmarshaler:
		return unmarshal(dst, d)
	default:
		return t.setDocument(dst, d)
	}
	return err
}

// pointerTo returns a value's address as a P, or nil if it is none.
func pointerTo[P any](v reflect.Value) P {
	p, _ := reflect.TypeAssert[P](v.Addr())
	return p
}

// setBool takes 0 and 1 too, which are MySQL's booleans.
func setBool(dst reflect.Value, d datum) error {
	numeric := d.kind == kindNumber || d.kind == kindUnsureNumber
	if d.kind != kindBool && (!numeric || d.text != "0" && d.text != "1") {
		return d.misfit()
	}
	dst.SetBool(d.text == "true" || d.text == "1")
	return nil
}

func setInteger(dst reflect.Value, d datum) error {
	text, err := d.whole()
	if err != nil {
		return err
	}
	switch {
	case dst.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, dst.Type().Bits())
		dst.SetInt(n)
	case dst.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 10, dst.Type().Bits())
		dst.SetUint(n)
	default:
		pointerTo[*big.Int](dst).SetString(text, 10)
	}
	if err != nil {
		return fmt.Errorf("%.40s is out of its range: read it into a wider integer, or a *big.Int", text)
	}
	return nil
}

func (d datum) string() (string, error) {
	if d.kind == kindBits || d.kind == kindUnsureNumber || d.kind == kindBytes && !utf8.ValidString(d.text) {
		return "", d.misfit()
	}
	return d.text, nil
}

func setBytes(dst reflect.Value, d datum) error {
	content, err := d.bytes()
	if id, ok := parseUUID(d); ok && dst.Kind() == reflect.Array && dst.Len() == len(id) {
		content, err = id, nil
	}
	if err == nil {
		err = resize(dst, len(content))
	}
	copy(dst.Bytes(), content)
	return err
}

var errSpelledBytes = errors.New("no schema says how its bytes are spelled: " +
	"tag the field `debezium:\"base64\"` or `debezium:\"hex\"`, as binary.handling.mode is, or `debezium:\"text\"`")

func (d datum) bytes() ([]byte, error) {
	switch d.kind {
	case kindBytes, kindBits, kindText, kindJSON:
		return []byte(d.text), nil
	case kindString:
		return nil, errSpelledBytes
	case kindUnsureString:
		if !isBase64(d.text) || d.text != "" && strings.Trim(d.text, "0123456789abcdef") == "" {
			return nil, errSpelledBytes
		}
		return fromBase64(d.text)
	default:
		return nil, d.misfit()
	}
}

func parseUUID(d datum) ([]byte, bool) {
	if !d.isString() || len(d.text) != len(placeholderUUID) {
		return nil, false
	}
	id, err := hex.DecodeString(strings.ReplaceAll(d.text, "-", ""))
	return id, err == nil && len(id) == 16
}

// unmarshal leaves it to a type to read itself.
func unmarshal(dst reflect.Value, d datum) (err error) {
	asText, asJSON := pointerTo[encoding.TextUnmarshaler](dst), pointerTo[json.Unmarshaler](dst)
	switch {
	case d.kind == kindBytes && holdsBytes(dst.Type()):
		return setBytes(dst, d)
	case asJSON != nil && (d.kind == kindJSON || asText == nil && d.isString() && isComposite(d.text)):
		return json.Unmarshal([]byte(d.text), asJSON)
	case d.kind == kindUnsureString && isBase64(d.text) && looksNumeric(d.text):
		return ambiguous(d.text)
	case d.kind == kindUnsureNumber:
		d.text, err = d.number()
		d.kind = kindNumber
	default:
		_, err = d.string()
	}
	if err != nil {
		return err
	}
	read := func(text string) error {
		if asText != nil {
			return asText.UnmarshalText([]byte(text))
		}
		if d.kind == kindBool || d.kind == kindNumber && nonFinite[text] == "" {
			return asJSON.UnmarshalJSON([]byte(text))
		}
		quoted, _ := json.Marshal(text) // a string cannot fail
		return asJSON.UnmarshalJSON(quoted)
	}
	err = read(d.text)
	if usual := nonFinite[d.text]; err != nil && usual != "" {
		err = read(usual)
	}
	switch {
	case err != nil && d.kind == kindUnsureString && isBase64(d.text):
		return fmt.Errorf("%w; if it is a decimal, %s", err, decimalTags)
	case err != nil:
		return err
	}
	return refuseRounding(dst, d.text)
}

func isComposite(text string) bool {
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

func looksNumeric(text string) bool {
	_, err := plain(strings.TrimPrefix(text, "+"))
	return !errors.Is(err, errNotNumber)
}

// refuseRounding asks a type that was given a number which one it now has.
func refuseRounding(dst reflect.Value, given string) error {
	marshaler := pointerTo[encoding.TextMarshaler](dst)
	want, err := plain(given)
	if marshaler == nil || err != nil {
		return nil //nolint:nilerr // it was given no number
	}
	text, err := marshaler.MarshalText()
	if got, notNumber := plain(string(text)); err == nil && notNumber == nil && trimmed(got) != trimmed(want) {
		return fmt.Errorf("it makes %.40s of %.40s: read it into a *big.Rat or a json.Number", got, want)
	}
	return err
}

// setDocument reads a column of JSON.
func (t *target) setDocument(dst reflect.Value, d datum) error {
	text := bytes.Trim([]byte(d.text), space)
	switch {
	case d.kind != kindJSON && t.form == formAny:
		return fmt.Errorf("%w; an interface takes only JSON, which needs the tag `debezium:\"json\"` if there is no schema", d.misfit())
	case d.kind != kindJSON && !d.isString(), !json.Valid(text):
		return d.misfit()
	case t.form == formRawJSON:
		dst.SetBytes(text)
		return nil
	case t.form == formMap && t.elem.form == formString && t.typ.Key().Kind() == reflect.String && isObject(text):
		// This may be an hstore, whose NULLs encoding/json would take for empty strings.
		return t.readMap(dst, text, &Schema{Elem: tags["text"]}, 0)
	}
	if err := json.Unmarshal(text, dst.Addr().Interface()); err != nil {
		return err
	}
	return refuseBoxedRounding(t.typ, text)
}

// refuseBoxedRounding finds a number that an interface has taken as another.
func refuseBoxedRounding(t reflect.Type, document []byte) error {
	spelled := reflect.New(t).Interface()
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(spelled); err != nil {
		return err
	}
	var err error
	value.FindBoxed(spelled, func(n json.Number) bool {
		_, err = datum{kindUnsureNumber, string(n)}.float(64)
		return err != nil
	})
	return err
}
