package wire

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/wire/record"
)

// A Position is all that a task must remember of one input partition. It is
// committed as the group's offset and that offset's metadata, so it moves
// atomically with the results, and every instance can read every task's.
type Position struct {
	Offset int64
	// Index counts the entries already taken from the pack at Offset.
	Index     int
	Watermark int64
	// Leaders is the leader epoch that the offset was read under, plus one, or zero. It is
	// committed in Kafka's own field, and shows whether the log has been cut short since.
	Leaders int32
	// Current is record.News.Current. Only an input has one, and so no Upstream.
	Current int64
	// Upstream holds, for a repartition, the watermark of each task that writes
	// to it. None is below Watermark.
	Upstream []int64
	// Taken counts the records read from the partition, and Dead the dead letters, since
	// the app began.
	Taken, Dead int64
	// Erased is the last round of erasures that the task has carried out.
	Erased int
	Status
	// Writer is the instance that committed the position.
	Writer string
	// Generation is that of the app's state. A position of an earlier one is void.
	Generation int
	// Bare means that it has only an offset, as Kafka's own tools leave it.
	Bare bool
	// Shown means that it is bare, and that a replay left it only for those tools to show.
	Shown bool
}

// Status is what a task tells the rest of the group through its position.
type Status struct {
	Idle     bool // the partition has been silent for the idle timeout
	Busy     bool // input up to the offset may yet cause output
	Draining bool // the owner takes no more input, and is closing its windows
	Failing  bool // its latest records have all failed
	Halted   bool // the task does nothing until the next round of erasures has begun
	Sifting  bool // records from before the last round are yet to be read
	// Short is, while draining, how far time must move to close the task's
	// last window, in milliseconds.
	Short int64
}

// At returns the position of a task that begins at an offset.
func At(offset int64) Position { return Position{Offset: offset, Watermark: record.NoTime} }

// Equal reports whether two positions say the same, whoever wrote them.
func (p *Position) Equal(q *Position) bool {
	return p.Offset == q.Offset && p.Index == q.Index && p.Watermark == q.Watermark &&
		p.Dead == q.Dead && p.Erased == q.Erased && p.Status == q.Status && slices.Equal(p.Upstream, q.Upstream)
}

// Raise sets a floor under the watermarks.
func (p *Position) Raise(floor int64) {
	p.Watermark = max(p.Watermark, floor)
	for i, upstream := range p.Upstream {
		p.Upstream[i] = max(upstream, floor)
	}
}

// CopyFrom makes p equal to q, sharing no memory with it.
func (p *Position) CopyFrom(q *Position) {
	upstream := append(p.Upstream[:0], q.Upstream...)
	*p = *q
	p.Upstream = upstream
}

const (
	metadataPrefix = "weir/"
	shownMetadata  = "weir replay"
	// withGeneration is the version that has one. The first generation keeps to version
	// 1, so that its instances can be upgraded one at a time.
	withGeneration = 2
	// withErasures is written only once a key has been erased from outside.
	withErasures = 3
	// withPalette is written only for more than ManyWriters.
	withPalette = 4
	// Brokers refuse more than 4096 characters of metadata. Upstream watermarks
	// past this many bytes are left out, and read back as their lower bound
	// until those tasks next announce them.
	maxMetadataBytes = 2700
)

// Metadata encodes all but the offset.
func (p *Position) Metadata() string {
	if p.Shown {
		return shownMetadata
	}
	var flags byte
	for bit, set := range [...]bool{p.Idle, p.Busy, p.Draining, p.Failing, p.Current > 0, p.Halted, p.Sifting} {
		if set {
			flags |= 1 << bit
		}
	}
	var palette []byte
	if len(p.Upstream) > ManyWriters {
		if palette = appendPalette(nil, p.Watermark, p.Upstream); len(palette) > maxMetadataBytes {
			palette = nil
		}
	}
	version, b := Version, []byte{flags}
	switch {
	case p.Erased > 0, p.Halted, palette != nil:
		version, b = withErasures, binary.AppendUvarint(binary.AppendUvarint(b, uint64(p.Generation)), uint64(p.Erased))
	case p.Generation > 0:
		version, b = withGeneration, binary.AppendUvarint(b, uint64(p.Generation))
	}
	b = binary.AppendUvarint(b, uint64(p.Index))
	b = binary.AppendVarint(binary.AppendVarint(b, p.Watermark), p.Short)
	b = binary.AppendVarint(binary.AppendVarint(b, p.Taken), p.Dead)
	if p.Current > 0 {
		b = binary.AppendVarint(b, p.Current)
	}
	if palette != nil {
		version, b = withPalette, append(b, palette...)
	} else {
		previous := p.Watermark
		for _, watermark := range p.Upstream {
			if len(b) < maxMetadataBytes {
				b, previous = binary.AppendVarint(b, watermark-previous), watermark
			}
		}
	}
	return metadataPrefix + strconv.Itoa(version) + "/" + p.Writer + "/" + base64.RawURLEncoding.EncodeToString(b)
}

// ParsePosition reads a committed offset. Metadata that is not Weir's, as left
// by Kafka's tool for resetting offsets, gives a bare position.
func ParsePosition(offset int64, metadata string) (Position, error) {
	const what = "a committed offset"
	rest, ours := strings.CutPrefix(metadata, metadataPrefix)
	if !ours {
		return Position{Offset: offset, Watermark: record.NoTime, Bare: true, Shown: metadata == shownMetadata}, nil
	}
	number, rest, _ := strings.Cut(rest, "/")
	version, _ := strconv.Atoi(number) // anything else reads as 0, which is refused
	if err := CheckVersion(what, version, withPalette); err != nil {
		return Position{}, err
	}
	writer, encoded, _ := strings.Cut(rest, "/")
	b, err := base64.RawURLEncoding.DecodeString(encoded)
	c := Cursor{Rest: b}
	flags := c.Byte()
	p := Position{Offset: offset, Writer: writer}
	if version >= withGeneration {
		p.Generation = int(c.Uvarint())
	}
	if version >= withErasures {
		p.Erased = int(c.Uvarint())
	}
	p.Index, p.Watermark = int(c.Uvarint()), c.Varint()
	p.Status = Status{Idle: flags&1 != 0, Busy: flags&2 != 0, Draining: flags&4 != 0, Failing: flags&8 != 0, Short: c.Varint()}
	if version >= withErasures {
		p.Halted, p.Sifting = flags&32 != 0, flags&64 != 0
	}
	p.Taken, p.Dead = c.Varint(), c.Varint()
	if flags&16 != 0 {
		p.Current = c.Varint()
	}
	if version >= withPalette {
		p.Upstream = readPalette(&c, p.Watermark)
		c.Broken = c.Broken || len(c.Rest) > 0
	}
	for watermark := p.Watermark; len(c.Rest) > 0; {
		watermark += c.Varint()
		p.Upstream = append(p.Upstream, watermark)
	}
	if err != nil || c.Broken || p.Index < 0 || p.Generation < 0 || p.Erased < 0 {
		return Position{}, fmt.Errorf("%s is %w", what, ErrMalformed)
	}
	return p, nil
}

// BackupKey returns the key under which a partition's position is backed up.
func BackupKey(topic string, partition int32) string {
	return topic + "/" + strconv.Itoa(int(partition))
}

// Backup encodes the position, but for what its readers can hear again.
func (p *Position) Backup() []byte {
	kept := Position{Index: p.Index, Watermark: p.Watermark, Taken: p.Taken, Dead: p.Dead, Erased: p.Erased}
	return fmt.Appendf(nil, "%d %s", p.Offset, kept.Metadata())
}

// ParseBackup reads what Backup wrote.
func ParseBackup(value string) (Position, error) {
	number, metadata, _ := strings.Cut(value, " ")
	offset, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return Position{}, fmt.Errorf("the backup of an offset is %w", ErrMalformed)
	}
	return ParsePosition(offset, metadata)
}
