package wire_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

var samples = []wire.Entry{
	{Raw: record.Raw{Key: []byte("k"), Value: []byte("v"), Time: 5}, Origin: record.NoTime},
	{Raw: record.Raw{Key: []byte{}, Time: math.MinInt64, Headers: []record.Header{{Key: "null"}, {Key: "", Value: []byte{}}}}, Origin: math.MaxInt64},
	{Raw: record.Raw{Value: []byte{}, Time: math.MaxInt64}, Origin: math.MaxInt64},
}

func pack(entries []wire.Entry) []byte {
	var p wire.Packer
	packed := p.Begin(nil)
	for _, e := range entries {
		if e.IsAnnouncement {
			packed = p.AppendAnnouncement(packed, e.Announcement)
		} else {
			packed = p.AppendRecord(packed, &e.Raw, e.Origin)
		}
	}
	return packed
}

func unpack(packed []byte) (entries []wire.Entry, err error) {
	var u wire.Unpacker
	for err = u.Reset(packed); err == nil && u.More(); {
		err = u.Next()
		if u.IsAnnouncement {
			entries = append(entries, wire.Entry{IsAnnouncement: true, Announcement: u.Announcement})
		} else {
			entries = append(entries, wire.Entry{Raw: u.Raw, Origin: u.Origin})
			entries[len(entries)-1].Headers = record.CloneHeaders(u.Headers)
		}
	}
	return entries, err
}

func TestPackKeepsNullsHeadersAndExtremeTimes(t *testing.T) {
	want := slices.Insert(slices.Clone(samples), 1, wire.Entry{IsAnnouncement: true, Announcement: wire.Announcement{Task: 9999, Watermark: record.NoTime}})
	if got, err := unpack(pack(want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestStoredBytesDoNotChange(t *testing.T) {
	entry := wire.Entry{Raw: record.Raw{Key: []byte("k"), Time: 5, Headers: []record.Header{{Key: "h", Value: []byte("1")}}}, Origin: 3}
	if got, want := pack([]wire.Entry{entry}), []byte("\x01\x0e\x0a\x06\x02k\x00\x01\x01h\x021"); !bytes.Equal(got, want) {
		t.Errorf("a pack is %q, want %q", got, want)
	}
	position := wire.Position{Index: 2, Watermark: 5, Upstream: []int64{5, 7}, Status: wire.Status{Busy: true}, Writer: "me"}
	if got, want := position.Metadata(), "weir/1/me/AgIKAAAAAAQ"; got != want {
		t.Errorf("a position is %q, want %q", got, want)
	}
}

func TestNewerFormatsAreToldFromDamage(t *testing.T) {
	for version, want := range map[byte]error{0: wire.ErrMalformed, wire.Version + 1: wire.ErrNewer} {
		_, packErr := unpack([]byte{3 * version})
		_, changeErr := wire.ChangedValue([]byte{version})
		_, positionErr := wire.ParsePosition(0, "weir/"+string('0'+3*version)+"/me/AAAAAA")
		for _, err := range []error{packErr, changeErr, positionErr} {
			if !errors.Is(err, want) {
				t.Errorf("version %d gives %v, want %v", version, err, want)
			}
		}
	}
}

func TestPositionOfAWideRepartitionFitsInOffsetMetadata(t *testing.T) {
	wide := wire.Position{Watermark: 1, Writer: string(bytes.Repeat([]byte("w"), 249))}
	for i := range int64(10_000) {
		wide.Upstream = append(wide.Upstream, 1+i%2<<50)
	}
	metadata := wide.Metadata()
	got, err := wire.ParsePosition(0, metadata)
	if err != nil || len(metadata) > 4096 || len(got.Upstream) == 0 || !slices.Equal(got.Upstream, wide.Upstream[:len(got.Upstream)]) {
		t.Errorf("%d characters give %d watermarks, and the error %v", len(metadata), len(got.Upstream), err)
	}
}

// Any bytes are either refused or mean something that can be written and read again.
func FuzzPack(f *testing.F) {
	whole := pack(samples)
	for end := range whole {
		f.Add(whole[:end+1])
	}
	f.Add([]byte("\x01\x08\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Add([]byte("\x01\x01\xff\xff\xff\xff\x0f\x00"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		entries, err := unpack(packed)
		if err != nil {
			if !errors.Is(err, wire.ErrMalformed) && !errors.Is(err, wire.ErrNewer) {
				t.Fatal(err)
			}
			return
		}
		if again, err := unpack(pack(entries)); err != nil || !reflect.DeepEqual(again, entries) {
			t.Fatalf("%v came back as %v, %v", entries, again, err)
		}
	})
}

func FuzzPosition(f *testing.F) {
	for _, metadata := range []string{"", "someone else's", "weir/", "weir/1/me/", "weir/1/me/AgIKAAAAAAQ", "weir/1/me/AgIKAAA*", "weir/99999999999999999999/"} {
		f.Add(metadata)
	}
	f.Fuzz(func(t *testing.T, metadata string) {
		position, err := wire.ParsePosition(7, metadata)
		if err != nil || len(metadata) > 2000 { // a longer one may lose watermarks
			return
		}
		if again, err := wire.ParsePosition(7, position.Metadata()); err != nil || !again.Equal(&position) || again.Writer != position.Writer {
			t.Fatalf("%v came back as %v, %v", position, again, err)
		}
	})
}

func TestAPackWithCausesDoesNotChange(t *testing.T) {
	var p wire.Packer
	cause := wire.Cause{Time: 5, Source: 1, Offset: 2}
	packed := p.AppendAnnouncement(p.BeginLane(nil, 3), wire.Announcement{Task: 3, Watermark: 4, Cause: cause})
	packed = p.AppendCaused(packed, &record.Raw{Key: []byte("k"), Time: 5}, 0, cause)
	if want := []byte("\x02\x06\x11\x0a\x02\x04\x03\x08\x02\x0a\x02k\x00"); !bytes.Equal(packed, want) {
		t.Errorf("the pack is %q, want %q", packed, want)
	}
	var u wire.Unpacker
	if err := errors.Join(u.Reset(packed), u.Next(), u.Next()); err != nil || u.Lane != 3 || u.Cause != cause || string(u.Key) != "k" || u.More() {
		t.Errorf("it reads as %+v, %v", u, err)
	}
}
