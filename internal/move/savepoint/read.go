package savepoint

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/wire"
)

// Open checks every file of a savepoint, and returns a cut that reads its parts again as they are wanted.
func Open(ctx context.Context, in config.Storage, name string) (*cut.Cut, error) {
	if err := checkFolderName(name); err != nil {
		return nil, err
	}
	_, c, err := open(ctx, in, folder{name, root})
	return c, err
}

func open(ctx context.Context, in config.Storage, f folder) (Info, *cut.Cut, error) {
	blob, err := f.readHeader(ctx, in)
	if err != nil {
		return Info{}, nil, err
	}
	r, err := parse(in, f, blob)
	if err != nil {
		return Info{}, nil, err
	}
	for number := range r.Parts {
		if _, err := r.fetch(ctx, number); err != nil {
			return Info{}, nil, err
		}
	}
	return r.info(cmp.Or(f.name, r.Name)), r.cut, nil
}

// A reader reads one savepoint's parts.
type reader struct {
	*header
	in     config.Storage
	folder folder
	cut    *cut.Cut
	// streamBytes is the length of the stream.
	streamBytes int64

	mu sync.Mutex
	// last is the part that was wanted last, as the next partition begins in it. It never changes.
	last       []byte
	lastNumber int
}

func parse(in config.Storage, f folder, blob []byte) (*reader, error) {
	h, err := decode[header](f.name, blob)
	if err == nil {
		err = h.checkName(f.name)
	}
	if err != nil {
		return nil, err
	}
	r := &reader{header: h, in: in, folder: f, lastNumber: -1}
	switch err := cmp.Or(h.checkStream(), r.makeCut()); {
	case errors.Is(err, wire.ErrNewer):
		return nil, refuse("in %s, %w", title(f.name), err)
	case err != nil:
		return nil, damaged(f.name, err)
	}
	return r, nil
}

func (r *reader) makeCut() (err error) {
	c := &cut.Cut{App: r.App, At: r.At, Topics: map[string]cut.Topic{}, Positions: map[string]map[int32]wire.Position{}}
	if c.Manifest, err = manifest.Decode(r.Manifest); err != nil {
		return err
	}
	for name, t := range r.Topics {
		id, err := hex.DecodeString(t.ID)
		if err != nil || len(id) != len(cut.Topic{}.ID) {
			return impossible("topic", name)
		}
		c.Topics[name] = cut.Topic{Kafka: t.Kafka, ID: [16]byte(id), Ends: t.Ends}
	}
	for name, partitions := range r.Positions {
		c.Positions[name] = map[int32]wire.Position{}
		for partition, saved := range partitions {
			p, err := wire.ParsePosition(saved.Offset, saved.Metadata)
			if err != nil {
				return err
			}
			p.Leaders = saved.Leaders
			c.Positions[name][partition] = p
		}
	}
	c.Stores = r.layOut(r.Stores, false)
	c.Queues = r.layOut(r.Queues, true)
	r.cut = c
	return checkCut(c)
}

// layOut gives some logs the next stretches of the stream.
func (r *reader) layOut(logs []log, queues bool) map[string]*cut.Log {
	byName := map[string]*cut.Log{}
	for _, log := range logs {
		bounds := []int64{r.streamBytes}
		for _, size := range log.Sizes {
			r.streamBytes += size
			bounds = append(bounds, r.streamBytes)
		}
		byName[log.Name] = &cut.Log{Ends: log.Ends, MaxRecordBytes: log.MaxRecordBytes, Collapsed: !queues, Read: func(ctx context.Context, partition int32) cut.Records {
			return r.entries(ctx, bounds[partition], bounds[partition+1], queues)
		}}
	}
	return byName
}

// fetch returns a part as it is stored.
func (r *reader) fetch(ctx context.Context, number int) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file := partFile(number)
	blob, err := r.in.Get(ctx, r.folder.path(file))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damaged(r.folder.name, fmt.Errorf("%s is missing", file))
	case err != nil: // a move would try again for ever
		return nil, refuse("reading %s of %s: %w", file, title(r.folder.name), err)
	case r.partSum(number, blob) != r.Parts[number]:
		return nil, damaged(r.folder.name, fmt.Errorf("%s does not match its checksum: it has been changed or cut short, or belongs elsewhere", file))
	}
	return blob, nil
}

var decoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxPartBytes)) // the options are valid
	return d
})

// part returns a part's share of the stream.
func (r *reader) part(ctx context.Context, number int) ([]byte, error) {
	r.mu.Lock()
	last, lastNumber := r.last, r.lastNumber
	r.mu.Unlock()
	if lastNumber == number {
		return last, nil
	}
	blob, err := r.fetch(ctx, number)
	if err != nil {
		return nil, err
	}
	size := min(r.PartBytes, r.streamBytes-int64(number)*r.PartBytes)
	part, err := decoder().DecodeAll(blob, make([]byte, 0, size))
	if err != nil || int64(len(part)) != size {
		return nil, damaged(r.folder.name, fmt.Errorf("%s is %w", partFile(number), wire.ErrMalformed))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last, r.lastNumber = part, number
	return part, nil
}
