package cdc

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// PostgreSQL does not log a large value that an update leaves alone, and Debezium puts this
// in its place, spelled to suit the column's type.
const (
	placeholder     = "__debezium_unavailable_value"
	placeholderUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a" // of version 3, with that name
)

var errUnavailable = errors.New("the database left its value out: give the table REPLICA IDENTITY FULL")

// placeholders has the JSON of each spelling.
var placeholders = func() map[string]bool {
	text := strconv.Quote(placeholder)
	hstore := "{" + text + ":" + text + "}"
	integers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(placeholder)), " ", ",")
	spellings := map[string]bool{hstore: true, strconv.Quote(hstore): true, integers: true, `["` + placeholderUUID + `"]`: true}
	for _, scalar := range []string{placeholder, base64.StdEncoding.EncodeToString([]byte(placeholder)), hex.EncodeToString([]byte(placeholder))} {
		spellings[`"`+scalar+`"`], spellings[`["`+scalar+`"]`] = true, true
	}
	return spellings
}()

// IsPlaceholder reports whether a column's JSON stands for a value that was left out.
func IsPlaceholder(raw []byte) bool {
	if len(raw) < len(placeholder) {
		return false
	}
	const longest = 2048 // with room for indentation
	if !isString(raw) && len(raw) < longest && bytes.ContainsAny(raw, space) {
		raw = bytes.Join(bytes.Fields(raw), nil)
	}
	return len(raw) < longest && placeholders[string(raw)]
}
