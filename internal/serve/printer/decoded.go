package printer

import (
	"bytes"
	"encoding/json"
	"strings"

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
	if text, err := Marshal(decoded); err == nil {
		return text
	}
	return plain(data)
}

var (
	anyJSON = codec.JSON[any]()
	// An escaped backslash is matched too, so that what follows it is not taken for an escape.
	unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
)

// Marshal renders a value as codec.JSON does, but leaves <, > and & for people to read.
func Marshal(v any) (json.RawMessage, error) {
	text, err := anyJSON.Append(nil, v)
	if bytes.IndexByte(text, '\\') < 0 {
		return text, err
	}
	return json.RawMessage(unescapeHTML.Replace(string(text))), nil
}
