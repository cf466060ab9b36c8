package tail

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirstream/weir/config"
)

// From says where reading begins. The zero value is the earliest record.
type From struct {
	Start config.Start
	// Offsets override Start for the partitions that they name.
	Offsets []Offset
}

// An Offset is a place in a partition. An empty Topic stands for any.
type Offset struct {
	Topic     string
	Partition int32
	At        int64
}

var offsetPattern = regexp.MustCompile(`^\s*(?:([\w.-]+)/)?(\d{1,9}):(\d{1,18})\s*$`)

// ParseFrom reads "earliest", "latest", an RFC 3339 time, or a list such as
// "0:120,orders/1:97".
func ParseFrom(text string) (From, error) {
	var from From
	if from.Start.UnmarshalText([]byte(text)) == nil {
		return from, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		parts := offsetPattern.FindStringSubmatch(item)
		if parts == nil {
			return From{}, fmt.Errorf("%q is not earliest, latest, a time such as 2026-01-31T09:00:00Z, or PARTITION:OFFSET,…", text)
		}
		partition, _ := strconv.ParseInt(parts[2], 10, 32) // the pattern bounds both
		at, _ := strconv.ParseInt(parts[3], 10, 64)
		from.Offsets = append(from.Offsets, Offset{parts[1], int32(partition), at})
	}
	return from, nil
}
