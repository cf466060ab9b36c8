package plan

import "github.com/weirstream/weir/internal/wire/record"

// An Out is a record to be written. A Time of record.NoTime is the time of writing.
type Out struct {
	Topic     *Topic
	Partition int32
	record.Raw
}
