// Package field has the types of JSON fields that several apps read.
package field

import (
	"bytes"
	"fmt"
	"strconv"
)

// An Int is a whole number that knows whether it was given, which a pointer would
// do at the cost of an allocation. It may be written as 100.0, as data frames
// write a column that has gaps.
type Int struct {
	Value int64
	Given bool
}

// UnmarshalJSON takes null as not given.
func (n *Int) UnmarshalJSON(text []byte) error {
	if value, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		*n = Int{value, true}
		return nil
	}
	if string(text) == "null" {
		return nil
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	value, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || len(bytes.TrimLeft(fraction, "0")) > 0 {
		return fmt.Errorf("%.40s is not a whole number of 64 bits, in plain digits", text)
	}
	*n = Int{value, true}
	return nil
}

// MarshalJSON writes null for a number that was not given.
func (n Int) MarshalJSON() ([]byte, error) {
	if !n.Given {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, n.Value, 10), nil
}
