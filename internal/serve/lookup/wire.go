package lookup

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/weirstream/weir/internal/serve/spool"
)

// Instances of different releases ask each other, so an answer stays as it is:
//
//	[{"Entries": [{"Key": BASE64, "Value": BASE64, "Partition": 0}], "More": false, "Result": JSON, "Lag": 0}]
//
// Only a copy's part has a lag. It is written and read a piece at a time.

// writeParts needs no reservation, as it holds no whole entry. The writer must keep its error.
func writeParts(w io.Writer, parts []part, results bool) (err error) {
	buffer := make([]byte, 3<<10)
	for i := 0; i < len(parts) && err == nil; i++ {
		_, _ = io.WriteString(w, opening(i)+`{"Entries":`)
		if results {
			_, _ = io.WriteString(w, `null,"Result":`)
			_, err = io.CopyBuffer(w, parts[i].reader(), buffer)
		} else {
			err = writeEntries(w, &parts[i], buffer)
		}
		if lag := parts[i].lag; lag != nil {
			_, _ = fmt.Fprintf(w, `,"Lag":%d`, *lag)
		}
		_, _ = fmt.Fprintf(w, `,"More":%t}`, parts[i].more)
	}
	if err == nil {
		_, err = io.WriteString(w, closing(len(parts)))
	}
	return err
}

func writeEntries(w io.Writer, p *part, buffer []byte) error {
	encode := func(before string, at, bytes int64) error {
		_, _ = io.WriteString(w, before)
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		defer encoder.Close()
		_, err := io.CopyBuffer(encoder, io.NewSectionReader(p.spool, at, bytes), buffer)
		return err
	}
	c, err := p.first()
	for i := 0; err == nil && !c.done(); i, err = i+1, c.next() {
		if err := encode(opening(i)+`{"Key":"`, c.at+headerBytes, c.keyBytes); err != nil {
			return err
		}
		if err := encode(`","Value":"`, c.at+headerBytes+c.keyBytes, c.valueBytes); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(w, `","Partition":%d}`, p.partition)
	}
	_, _ = io.WriteString(w, closing(p.entries))
	return err
}

// opening returns what comes before an element of a list, and closing what ends the list.
func opening(index int) string {
	if index == 0 {
		return "["
	}
	return ","
}

func closing(length int) string {
	if length == 0 {
		return "[]"
	}
	return "]"
}

// readParts reads the answer for some partitions into a spool.
func readParts(answer io.Reader, partitions []int32, into *spool.File) (parts []part, err error) {
	d := json.NewDecoder(answer)
	err = eachIn(d, '[', func() error {
		if len(parts) == len(partitions) {
			return fmt.Errorf("it has more than %d parts", len(partitions))
		}
		p := newPart(into, partitions[len(parts)])
		err := eachIn(d, '{', func() error { return readField(d, &p) })
		if err == nil && p.more && p.entries == 0 {
			err = errors.New("a part has more, and does not say from where")
		}
		parts = append(parts, p)
		return err
	})
	if err == nil && len(parts) != len(partitions) {
		err = fmt.Errorf("it is for %d of %d partitions", len(parts), len(partitions))
	}
	return parts, err
}

func readField(d *json.Decoder, p *part) error {
	name, err := d.Token()
	switch {
	case err != nil:
		return err
	case name == "More":
		return d.Decode(&p.more)
	case name == "Lag":
		return d.Decode(&p.lag)
	case name == "Entries":
		return eachIn(d, '[', func() error {
			var e Entry
			if err := d.Decode(&e); err != nil {
				return err
			}
			return p.add(e.Key, e.Value)
		})
	}
	var value json.RawMessage
	if err := d.Decode(&value); err != nil || name != "Result" { // the rest are a later release's
		return err
	}
	return p.write(value)
}

// eachIn calls read for each element of a list or field of an object. Null has none.
func eachIn(d *json.Decoder, kind json.Delim, read func() error) error {
	token, err := d.Token()
	if err != nil || token == nil {
		return err
	}
	if token != kind {
		return fmt.Errorf("it has a %T where %v should be", token, kind)
	}
	for d.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}
