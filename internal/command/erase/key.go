package erase

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/weirstream/weir/internal/plan"
)

var errMistyped = errors.New("the key may be mistyped")

// encode takes a key only if it reads back as it was written. JSON makes a zero of a null and
// of a field that is missing or misspelt, and that would be somebody else's key.
func encode(keys plan.Codec, text string) ([]byte, error) {
	encoded, err := keys.Parse(text)
	if !json.Valid([]byte(text)) {
		if err != nil && strings.HasPrefix(text, "{") {
			return nil, fmt.Errorf("%w: write it as valid JSON", errMistyped)
		}
		return encoded, err
	}
	if err != nil {
		return nil, err
	}
	key, err := keys.Decode(encoded)
	if err != nil {
		return nil, err
	}
	if bytes, are := key.([]byte); are {
		key = string(bytes)
	}
	read, err := json.Marshal(key)
	if back := generic(string(read)); err == nil && back != any(text) && !reflect.DeepEqual(back, generic(text)) {
		return nil, fmt.Errorf("%w: it would be read as %.200s, so write that if it is meant", errMistyped, read)
	}
	return encoded, err
}

func generic(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it is valid
	return value
}
