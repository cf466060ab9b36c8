package ingest

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc64"
	"math/bits"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

const progressVersion = 1

var crcTable = crc64.MakeTable(crc64.ECMA)

// A position is a place in a file, just after a record. Its slices are only appended to,
// so a copy stays as it was.
type position struct {
	Records int64 `json:"records"`
	// Digest covers the lines that the parser had taken by then, and each record's topic ID.
	// It leaves the records out, to which a parser may add the time.
	Digest uint64 `json:"digest"`
	// Earlier has the digests at 1, 2, 4, … records, by which another file is soon told apart.
	Earlier []uint64 `json:"earlier"`
	// Topics has the IDs of those that the records went to.
	Topics []topicID `json:"topics"`
}

type topicID [16]byte

func (id topicID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

func (id *topicID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return wire.ErrMalformed
	}
	_, err := hex.Decode(id[:], text)
	return err
}

func (p *position) addLine(line []byte) {
	p.Digest = crc64.Update(crc64.Update(p.Digest, crcTable, line), crcTable, []byte{'\n'})
}

func (p *position) addRecord(to *plan.Topic) {
	p.Records++
	p.Digest = crc64.Update(p.Digest, crcTable, to.ID[:])
	if isPowerOfTwo(p.Records) {
		p.Earlier = append(p.Earlier, p.Digest)
	}
	if !slices.Contains(p.Topics, to.ID) {
		p.Topics = append(p.Topics, to.ID)
	}
}

// mayFollow reports whether nothing shows that p is of another file than a position that
// is no further on.
func (p *position) mayFollow(before *position) bool {
	switch {
	case before.Records == p.Records:
		return before.Digest == p.Digest
	case isPowerOfTwo(before.Records):
		return before.Digest == p.Earlier[len(before.Earlier)-1]
	}
	return true
}

func isPowerOfTwo(n int64) bool { return n&(n-1) == 0 }

// progress is how far one file of an unfinished load is committed.
type progress struct {
	Version int `json:"version"`
	// Producer is the transactional ID of whoever changes this, so that one fences another.
	Producer string `json:"producer"`
	// Run names the process that changed it last.
	Run string `json:"run"`
	// Path is empty for a stream.
	Path string `json:"path,omitempty"`
	position

	key string
}

// sameProgress takes nil for none.
func sameProgress(a, b *progress) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Run == b.Run && a.Records == b.Records
}

// progressRecord returns a tombstone for nil.
func progressRecord(topic, key string, p *progress) *kgo.Record {
	record := &kgo.Record{Topic: topic, Key: []byte(key)}
	if p != nil {
		record.Value, _ = json.Marshal(p) // it has no type that can fail
	}
	return record
}

// readProgress waits for the transactions that are open in the topic to end.
func readProgress(ctx context.Context, settings *config.Settings, topic string) (map[string]*progress, error) {
	latest := map[string][]byte{}
	err := tail.Read(ctx, settings, tail.Options{Topic: topic, UntilEnd: true}, func(records []*kgo.Record) error {
		for _, r := range records {
			if r.Value == nil {
				delete(latest, string(r.Key))
			} else {
				latest[string(r.Key)] = slices.Clone(r.Value)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	stored := map[string]*progress{}
	for key, value := range latest {
		p := &progress{key: key}
		unreadable := json.Unmarshal(value, p)
		if err := wire.CheckVersion(topic, p.Version, progressVersion); err != nil {
			return nil, err
		}
		if unreadable != nil || p.Producer == "" || p.Records < 1 || len(p.Earlier) != bits.Len64(uint64(p.Records)) {
			return nil, fmt.Errorf("%s is %w", topic, wire.ErrMalformed)
		}
		stored[key] = p
	}
	return stored, nil
}
