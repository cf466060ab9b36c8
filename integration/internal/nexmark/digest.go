package nexmark

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Digest stands for a multiset of rows.
type Digest struct{ Rows, Hash uint64 }

func (d Digest) String() string { return fmt.Sprintf("%d rows with the hash %x", d.Rows, d.Hash) }

func (d *Digest) add(hash, times uint64) { d.Rows, d.Hash = d.Rows+times, d.Hash+hash*times }

// Digest sums up the final rows in a query's output, which comes in each partition's order.
func (q Query) Digest(output iter.Seq[*kgo.Record]) (Digest, error) {
	switch {
	case q.WallClock:
		return digestBids(output)
	case q.Key != "":
		return digestUpserts(output), nil
	}
	var d Digest
	for r := range output {
		d.add(hashRow(r.Value), 1)
	}
	return d, nil
}

func digestUpserts(output iter.Seq[*kgo.Record]) (d Digest) {
	latest := map[string]uint64{}
	for r := range output {
		if r.Value == nil {
			delete(latest, string(r.Key))
		} else {
			latest[string(r.Key)] = hashRow(r.Value)
		}
	}
	for _, hash := range latest {
		d.add(hash, 1)
	}
	return d
}

// digestBids has a row for each bid that was counted, with only its bidder: which of the
// wall clock's windows a bid falls in is chance.
func digestBids(output iter.Seq[*kgo.Record]) (d Digest, err error) {
	for r := range output {
		var row struct {
			Bidder json.RawMessage `json:"bidder"`
			Bids   uint64          `json:"bid_count"`
		}
		err = json.Unmarshal(r.Value, &row)
		if err != nil {
			return d, err
		}
		d.add(xxhash.Sum64(row.Bidder), row.Bids)
	}
	return d, nil
}

// hashRow ignores the zeros that end the fraction of a decimal or a time. The generator's
// strings have no commas, so it can split millions of rows without parsing them.
func hashRow(object []byte) uint64 {
	hash := xxhash.New()
	for field := range bytes.SplitSeq(bytes.Trim(object, "{}"), []byte(",")) {
		field = bytes.TrimSuffix(field, []byte(`"`))
		if bytes.HasSuffix(bytes.TrimRight(field, "0123456789"), []byte(".")) {
			field = bytes.TrimSuffix(bytes.TrimRight(field, "0"), []byte("."))
		}
		_, _ = hash.Write(field)
	}
	return hash.Sum64()
}
