package codec

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/value"
)

// A float64 holds every integer with fewer digits than this.
const inexactDigits = 16

// refuseRounding finds an integer that would be read into an interface as another number.
// Two IDs could become one.
func refuseRounding[T any](src []byte) error {
	var spelled T
	decoder := stdjson.NewDecoder(bytes.NewReader(src))
	decoder.UseNumber()
	if err := decoder.Decode(&spelled); err != nil {
		return err
	}
	if n, found := value.FindBoxed(spelled, isRounded); found {
		return fmt.Errorf("the JSON number %s would be rounded to fit a float64: read it into an int64 or a json.Number, not an interface", n)
	}
	return nil
}

func isRounded(n stdjson.Number) bool {
	text := n.String()
	f, _ := n.Float64() // one out of range has been refused already
	return !strings.ContainsAny(text, ".eE") && text != strconv.FormatFloat(f, 'f', 0, 64) && text != strconv.FormatFloat(f, 'f', -1, 64)
}
