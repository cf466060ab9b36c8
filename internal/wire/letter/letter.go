// Package letter is the format of a dead letter, which is also that of a late record and
// of a letter on its way back: the record, with headers that say the rest.
package letter

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// The headers that every letter has.
const (
	ReasonHeader    = "weir-reason"
	TopicHeader     = "weir-topic"
	PartitionHeader = "weir-partition"
	OffsetHeader    = "weir-offset"
	TimestampHeader = "weir-timestamp"
)

// TruncatedHeader gives the full size of a letter that was cut to fit.
const TruncatedHeader = "weir-truncated"

const (
	indexHeader    = "weir-index"
	stepHeader     = "weir-step"
	taskHeader     = "weir-task"
	appHeader      = "weir-app"
	encodingHeader = "weir-encoding"
	actionHeader   = "weir-action"
	checkedHeader  = "weir-checked"
)

var ownHeaders = []string{
	ReasonHeader, TopicHeader, PartitionHeader, OffsetHeader, TimestampHeader, TruncatedHeader,
	indexHeader, stepHeader, taskHeader, appHeader, encodingHeader, actionHeader, checkedHeader,
}

// NoOffset is the offset of a letter that no record caused, such as a timer's.
const NoOffset = -1

const maxReasonBytes = 1024

// A Letter is what a step was given and could not process. Its Topic, Partition, Offset
// and Index are where the record that led to it was read.
type Letter struct {
	record.Raw
	Topic     string
	Partition int32
	Index     int
	Reason    string
	Truncated bool

	// Step is a plan.Entry. It, Writer and Encoding are empty in a late record, and in
	// version 1 of the format.
	Step   string
	Writer wire.Writer
	// Task is the number of the one that it comes back to, which for a carried record is not Partition.
	Task int32
	// Encoding outlines the codecs of a key and a value that Weir encoded itself.
	Encoding string

	// Action is set on the way back.
	Action Action
	// Checked is for a change to a table from a letter of version 1, which the table cannot
	// order. Up to that offset, its partition was searched for a newer one.
	Checked int64
}

// An Action says what a task is to do with a letter that has come back.
type Action string

// The actions.
const (
	Process Action = "process"
	// Superseded is Process, except that a table has a newer change.
	Superseded Action = "superseded"
	// Discard lets go of what was kept for the letter.
	Discard Action = "discard"
)

// Record returns the letter as a record of at most that size. One that is too large loses
// its own headers, and then its end.
func (l *Letter) Record(limit int) record.Raw {
	ours := l.headers(limit)
	raw := record.Raw{Key: l.Key, Value: l.Value, Headers: append(withoutOurs(l.Headers), ours...), Time: record.NoTime}
	if raw.Size() > limit || l.Omitted > 0 {
		raw.Headers = append(ours, header(TruncatedHeader, strconv.Itoa(len(l.Key)+len(l.Value)+l.Omitted)))
		raw.Value = raw.Value[:max(0, len(raw.Value)-max(0, raw.Size()-limit))]
		raw.Key = raw.Key[:max(0, len(raw.Key)-max(0, raw.Size()-limit))]
	}
	return raw
}

func (l *Letter) headers(limit int) []record.Header {
	headers := []record.Header{
		header(ReasonHeader, strings.ToValidUTF8(l.Reason[:min(len(l.Reason), maxReasonBytes, limit/4)], "?")),
		header(TopicHeader, l.Topic),
		header(PartitionHeader, strconv.Itoa(int(l.Partition))),
		header(OffsetHeader, strconv.FormatInt(l.Offset, 10)),
		header(TimestampHeader, strconv.FormatInt(l.Time, 10)),
	}
	for _, optional := range [][2]string{
		{indexHeader, strconv.Itoa(l.Index)}, {stepHeader, l.Step}, {appHeader, l.Writer.String()}, {encodingHeader, l.Encoding},
		{actionHeader, string(l.Action)}, {checkedHeader, strconv.FormatInt(l.Checked, 10)},
	} {
		if optional[1] != "" && optional[1] != "0" {
			headers = append(headers, header(optional[0], optional[1]))
		}
	}
	if l.Step != "" && l.Task != l.Partition {
		headers = append(headers, header(taskHeader, strconv.Itoa(int(l.Task))))
	}
	return headers
}

func header(key, value string) record.Header { return record.Header{Key: key, Value: []byte(value)} }

func withoutOurs(headers []record.Header) []record.Header {
	return slices.DeleteFunc(slices.Clone(headers), func(h record.Header) bool { return slices.Contains(ownHeaders, h.Key) })
}

// Parse reads a letter, which shares the record's memory. Its partition is negative if
// the record is no letter.
func Parse(raw *record.Raw) Letter {
	headers := map[string]string{}
	for _, h := range raw.Headers {
		headers[h.Key] = string(h.Value)
	}
	number := func(name string, bits int, missing int64) int64 {
		if n, err := strconv.ParseInt(headers[name], 10, bits); err == nil {
			return n
		}
		return missing
	}
	partition := number(PartitionHeader, 32, -1)
	return Letter{
		Raw: record.Raw{
			Key: raw.Key, Value: raw.Value, Headers: withoutOurs(raw.Headers),
			Time: number(TimestampHeader, 64, raw.Time), Offset: number(OffsetHeader, 64, NoOffset),
		},
		Topic: headers[TopicHeader], Partition: int32(partition), Task: int32(number(taskHeader, 32, partition)), Index: int(number(indexHeader, 0, 0)),
		Reason: headers[ReasonHeader], Truncated: headers[TruncatedHeader] != "",
		Step: headers[stepHeader], Writer: wire.ParseWriter(headers[appHeader]), Encoding: headers[encodingHeader],
		Action: Action(headers[actionHeader]), Checked: number(checkedHeader, 64, 0),
	}
}
