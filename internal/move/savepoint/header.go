package savepoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/wire"
)

const (
	magic   = "weir-savepoint"
	version = 1

	// An empty object takes two bytes to write and hundreds to hold, so both are bounded.
	maxHeaderBytes, maxHeaderObjects = 32 << 20, 1 << 18
)

// A summary is the part of a header that a listing needs.
type summary struct {
	// Name is the one that it was written under.
	Name     string    `json:"name"`
	App      string    `json:"app"`
	AppName  string    `json:"appName,omitempty"`
	At       time.Time `json:"at"`
	Entries  int64     `json:"entries"`
	Bytes    int64     `json:"bytes"`
	Digest   string    `json:"digest"`
	Erasures int       `json:"erasures,omitempty"`
	// Generation is the manifest's.
	Generation int `json:"generation,omitempty"`
}

type header struct {
	summary
	Manifest  json.RawMessage               `json:"manifest"`
	Topics    map[string]topic              `json:"topics"`
	Positions map[string]map[int32]position `json:"positions"`
	// The stream has the stores and then the queues, in this order.
	Stores []log `json:"stores"`
	Queues []log `json:"queues"`
	// PartBytes is how much of the stream each part has, but for the last. Parts has their checksums.
	PartBytes int64    `json:"partBytes"`
	Parts     []uint32 `json:"parts"`
}

type topic struct {
	Kafka string  `json:"kafka"`
	ID    string  `json:"id"`
	Ends  []int64 `json:"ends"`
}

// A position is as a group has it.
type position struct {
	Offset   int64  `json:"offset"`
	Leaders  int32  `json:"leaders,omitempty"`
	Metadata string `json:"metadata,omitempty"`
}

type log struct {
	Name           string  `json:"name"`
	Ends           []int64 `json:"ends"`
	MaxRecordBytes int     `json:"maxRecordBytes"`
	// Sizes has each partition's share of the stream.
	Sizes []int64 `json:"sizes"`
}

func (s summary) info(name string) Info {
	return Info{
		Name: name, App: s.App, AppName: s.AppName, At: s.At, Entries: s.Entries, Bytes: s.Bytes,
		Scheduled: parseName(name).Scheduled, Digest: s.Digest, Erasures: s.Erasures, Generation: s.Generation,
	}
}

// headerOf leaves the logs and the parts to be filled in.
func headerOf(name string, c *cut.Cut) *header {
	h := &header{Manifest: c.Manifest.Encode(), Topics: map[string]topic{}, Positions: map[string]map[int32]position{}}
	h.summary = summary{Name: name, App: c.App, AppName: c.Manifest.App, At: c.At.UTC(), Digest: Digest(c), Erasures: c.Manifest.Erasures.Begun}
	h.Generation = c.Manifest.Generation
	for name, t := range c.Topics {
		h.Topics[name] = topic{t.Kafka, hex.EncodeToString(t.ID[:]), t.Ends}
	}
	for name, partitions := range c.Positions {
		h.Positions[name] = map[int32]position{}
		for partition, p := range partitions {
			saved := position{Offset: p.Offset, Leaders: p.Leaders}
			if !p.Bare || p.Shown {
				saved.Metadata = p.Metadata()
			}
			h.Positions[name][partition] = saved
		}
	}
	return h
}

// Digest is the same for two cuts of an app if it has not moved between them.
func Digest(c *cut.Cut) string {
	m, places := c.Manifest, map[string][]int64{}
	for name, log := range c.Stores {
		places["store "+name] = log.Ends
	}
	for name, partitions := range c.Positions {
		if m.Inputs[name] != nil && m.Inputs[name].Queue != nil { // each restart sends watermarks through it again
			continue
		}
		for partition, p := range partitions {
			places[fmt.Sprint("input ", name, " ", partition)] = []int64{p.Offset, p.Watermark}
		}
	}
	for name, input := range m.Inputs {
		places["topic "+name+" "+input.ID] = nil
	}
	sum := sha256.Sum256(fmt.Append(nil, m.Generation, m.Erasures.Begun, places)) // it prints a map in order
	return hex.EncodeToString(sum[:16])
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers some bytes and the place where they belong.
func checksum(place string, b []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(place), castagnoli), castagnoli, b)
}

func (h *header) partSum(number int, blob []byte) uint32 {
	return checksum(h.Name+"/"+partFile(number), blob)
}

// seal puts a line before a header's JSON. Every version begins with such a line.
func seal(version int, body []byte) []byte {
	start := fmt.Sprint(magic, " ", version, " ")
	return fmt.Appendf(nil, "%s%08x\n%s", start, checksum(start, body), body)
}

func (h *header) encode() ([]byte, error) {
	body, err := json.Marshal(h)
	if err == nil && isTooLarge(body) {
		err = refuse("the app has too many partitions for a savepoint, whose header may have %d MiB and %d of them", maxHeaderBytes>>20, maxHeaderObjects)
	}
	return seal(version, append(body, '\n')), err
}

func isTooLarge(body []byte) bool {
	return len(body) > maxHeaderBytes || bytes.Count(body, []byte("{")) > maxHeaderObjects
}

// decode reads the header in a savepoint's folder, or just its summary.
func decode[T summary | header](name string, blob []byte) (*T, error) {
	line, _, _ := bytes.Cut(blob[:min(len(blob), 64)], []byte("\n"))
	body, words := blob[min(len(line)+1, len(blob)):], strings.Fields(string(line))
	if len(words) < 2 || words[0] != magic {
		return nil, damaged(name, errors.New("its header does not begin as a savepoint's does"))
	}
	written, _ := strconv.Atoi(words[1]) // anything else reads as 0, which no header is sealed with
	switch {
	case written > version:
		return nil, refuse("%w", wire.CheckVersion(title(name), written, version))
	case isTooLarge(body):
		return nil, damaged(name, errors.New("its header is larger than any that Weir writes"))
	case !bytes.Equal(blob, seal(version, body)):
		return nil, damaged(name, errors.New("its header does not match its checksum"))
	}
	decoded := new(T)
	if err := json.Unmarshal(body, decoded); err != nil {
		return nil, damaged(name, fmt.Errorf("its header is %w", wire.ErrMalformed))
	}
	return decoded, nil
}

// checkName refuses a header in the folder of another savepoint. A user may give a folder any other name.
func (s summary) checkName(name string) error {
	if name != s.Name && givenName.MatchString(name) {
		return damaged(name, fmt.Errorf("it has the header of %.300q", s.Name))
	}
	return nil
}
