package wire_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/wire"
)

func TestAPositionKeepsTheWatermarksOfManyWritersInFewBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, c := range []struct {
		writers, instances, most int
		version                  string
	}{{wire.ManyWriters, 2, 1100, "1"}, {1000, 1, 60, "4"}, {1000, 2, 240, "4"}, {1000, 100, 1600, "4"}, {10_000, 3, 3500, "4"}} {
		p := wire.Position{Watermark: 1_900_000_000_000, Writer: "me"}
		for range c.writers {
			p.Upstream = append(p.Upstream, p.Watermark+int64(random.IntN(c.instances))*9999)
		}
		metadata := p.Metadata()
		if read, err := wire.ParsePosition(0, metadata); err != nil || !read.Equal(&p) {
			t.Errorf("%+v: it reads back otherwise, or with %v", c, err)
		}
		if len(metadata) > c.most || !strings.HasPrefix(metadata, "weir/"+c.version+"/") {
			t.Errorf("%+v: it takes %d bytes, and begins %.8s", c, len(metadata), metadata)
		}
		if _, err := wire.ParsePosition(0, metadata[:len(metadata)-4]); err == nil && c.version == "4" {
			t.Errorf("%+v: it is read though it is cut short", c)
		}
	}
}

func TestAJointAnnouncementReadsAsOneFromEachTask(t *testing.T) {
	for _, c := range []struct {
		writers, every int32
		version        byte
		most           int
	}{{wire.ManyWriters, 1, 1, 2400}, {1000, 1, 3, 140}, {1001, 8, 3, 140}, {1000, 3, 3, 140}, {1000, 300, 1, 40}} {
		var want, got []wire.Announcement
		for task := c.writers - 1; task >= 0; task -= c.every {
			want = append(want, wire.Announcement{Task: task, Watermark: 1_900_000_000_000})
		}
		slices.Reverse(want)
		pack := wire.PackJointly(want, c.writers)
		var u wire.Unpacker
		err := u.Reset(pack)
		for err == nil && u.More() {
			err = u.Next()
			got = append(got, u.Announcement)
		}
		if err != nil || !slices.Equal(got, want) || !wire.OnlyAnnounces(pack) || pack[0] != c.version || len(pack) > c.most {
			t.Errorf("%+v: %d bytes of version %d give %d announcements and %v", c, len(pack), pack[0], len(got), err)
		}
	}
}
