package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/weirstream/weir/codec/internal/fastjson"
	"github.com/weirstream/weir/internal/value"
)

// encoding/json changes two things in silence as it reads, and by either two IDs could
// become one. Neither matters in a part that is skipped or kept raw, so a text that looks
// suspect is read once more to see where the part goes.

// A float64 holds every integer with fewer digits than this.
const inexactDigits = 16

// refuseRounding finds an integer that would be read into an interface as another number.
func (j *jsonType) refuseRounding(src []byte) error {
	spelled := reflect.New(j.typ)
	decoder := json.NewDecoder(bytes.NewReader(src))
	decoder.UseNumber()
	verdict := decoder.Decode(spelled.Interface())
	if err := j.old.Reread(src, spelled.Elem(), verdict, true); err != nil {
		return err
	}
	if n, found := value.FindBoxed(spelled.Elem().Interface(), isRounded); found {
		return fmt.Errorf("the JSON number %s would be rounded to fit a float64: read it into an int64 or a json.Number, not an interface", n)
	}
	return nil
}

func isRounded(n json.Number) bool {
	text := n.String()
	f, _ := n.Float64() // one out of range has been refused already
	return !strings.ContainsAny(text, ".eE") && text != strconv.FormatFloat(f, 'f', 0, 64) && text != strconv.FormatFloat(f, 'f', -1, 64)
}

// hasDigits finds a run of digits that is at least so long.
func hasDigits(text []byte, long int) bool {
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && text[i]-'0' < 10 }
	for probe := long - 1; probe < len(text); probe += long {
		if !isDigit(probe) {
			continue
		}
		from, to := probe, probe+1
		for isDigit(from - 1) {
			from--
		}
		for to-from < long && isDigit(to) {
			to++
		}
		if to-from >= long {
			return true
		}
	}
	return false
}

// refuseLoneSurrogates finds half of a character that was read into v as U+FFFD.
func (j *jsonType) refuseLoneSurrogates(src []byte, v reflect.Value) error {
	offsets := fastjson.LoneSurrogates(src)
	if offsets == nil {
		return nil
	}
	mended, whole := bytes.Clone(src), reflect.New(j.typ).Elem()
	for _, at := range offsets {
		copy(mended[at:], `\u003f`)
	}
	err := j.unmarshal(mended, whole)
	if err == nil && replacementsIn(v) == replacementsIn(whole) {
		return nil
	}
	return fmt.Errorf("the JSON has half of a character, %.6s at byte %d, which a string cannot hold: mend its writer, or read it into a json.RawMessage",
		src[offsets[0]:], offsets[0])
}

func replacementsIn(v reflect.Value) int {
	written, _ := json.Marshal(v.Addr().Interface()) // a value that cannot be written shows none
	return bytes.Count(written, []byte("\ufffd"))
}
