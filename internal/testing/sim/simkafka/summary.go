package simkafka

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
)

// summarize shows the app's own records, and counts the rest.
func summarize(records []plan.Out) string {
	var parts []string
	for len(records) > 0 {
		first := records[0]
		n := slices.IndexFunc(records, func(r plan.Out) bool { return r.Topic != first.Topic || r.Partition != first.Partition })
		if n < 0 {
			n = len(records)
		}
		part := place{first.Topic.Kafka, first.Partition}.String()
		if first.Topic.Role != plan.External {
			part += fmt.Sprintf(" ×%d", n)
		}
		for _, r := range records[:n] {
			if r.Topic.Role == plan.External && len(r.Value) == 8 {
				part += fmt.Sprintf(" %s=%d", r.Key, binary.BigEndian.Uint64(r.Value))
			}
		}
		parts, records = append(parts, part), records[n:]
	}
	return strings.Join(parts, "; ")
}
