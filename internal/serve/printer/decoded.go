package printer

import (
	"bytes"
	"encoding/json"

	"github.com/weirstream/weir/codec"
)

// Decoded renders bytes as a codec reads them, if that says more than plain does. A
// JSON object is shown as it was written. Decode may be nil.
func Decoded(data []byte, decode func([]byte) (any, error), plain func([]byte) json.RawMessage) json.RawMessage {
	if decode == nil || data == nil {
		return plain(data)
	}
	decoded, err := decode(data)
	text, isText := decoded.(string)
	if _, isBytes := decoded.([]byte); err != nil || isBytes || isText && text == string(data) {
		return plain(data)
	}
	if bytes.HasPrefix(data, []byte("{")) && json.Valid(data) {
		return Value(data)
	}
	if text, err := anyJSON.Append(nil, decoded); err == nil {
		return Value(text)
	}
	return plain(data)
}

var anyJSON = codec.JSON[any]()
