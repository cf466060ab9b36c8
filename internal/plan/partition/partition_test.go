package partition_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
)

// places are a key's partitions in topics of each of these sizes.
type places [len(sizes)]int32

var sizes = [...]int32{2, 3, 7, 12, 100}

// No value here comes from Weir. The keys were produced to Apache Kafka, and their
// partitions read back with kcat -C -f %p:
//
//   - murmur2: by Java's KafkaProducer 4.4.0. librdkafka's murmur2 agrees.
//   - crc32: by kcat -P -X partitioner=consistent, on librdkafka 2.0.2. Its default
//     partitioner agrees, except that it puts the empty key anywhere.
//   - fnv: by the same with partitioner=fnv1a. Sarama 1.62.0's default partitioner,
//     called directly, agrees.
var placed = []struct {
	key                 string
	murmur2, crc32, fnv places
}{
	{"", places{1, 0, 2, 9, 81}, places{0, 0, 0, 0, 0}, places{1, 0, 2, 3, 35}},
	{"a", places{0, 1, 5, 4, 24}, places{1, 0, 4, 3, 7}, places{0, 0, 6, 0, 76}},
	{"ab", places{0, 2, 0, 2, 34}, places{1, 2, 5, 5, 85}, places{0, 0, 2, 6, 46}},
	{"abc", places{1, 0, 4, 3, 7}, places{0, 0, 5, 6, 78}, places{1, 2, 5, 11, 31}},
	{"abcd", places{0, 2, 5, 8, 0}, places{1, 1, 4, 1, 69}, places{1, 0, 1, 3, 63}},
	{"abcde", places{1, 1, 4, 1, 41}, places{1, 0, 3, 9, 85}, places{0, 0, 2, 0, 36}},
	{"abcdef", places{0, 0, 5, 0, 8}, places{1, 0, 0, 3, 43}, places{0, 2, 0, 2, 90}},
	{"abcdefg", places{1, 1, 4, 1, 73}, places{0, 0, 2, 6, 98}, places{1, 0, 4, 3, 63}},
	{"abcdefgh", places{1, 0, 0, 9, 85}, places{0, 1, 4, 4, 20}, places{1, 2, 3, 5, 97}},
	{"user-1042", places{0, 1, 5, 4, 24}, places{1, 0, 0, 9, 65}, places{0, 0, 2, 6, 74}},
	{"0", places{0, 2, 3, 8, 96}, places{1, 2, 4, 5, 9}, places{1, 0, 0, 3, 63}},
	{"é", places{1, 0, 4, 3, 71}, places{0, 2, 4, 2, 26}, places{1, 0, 2, 9, 17}},
	{"naïve", places{1, 0, 5, 9, 81}, places{0, 0, 0, 6, 74}, places{1, 0, 0, 9, 13}},
	{"Straße", places{1, 1, 4, 1, 9}, places{1, 2, 0, 5, 89}, places{0, 2, 1, 8, 16}},
	{"日本語", places{0, 1, 6, 10, 70}, places{1, 1, 5, 1, 5}, places{1, 1, 4, 1, 45}},
	{"ключ", places{0, 2, 4, 8, 24}, places{0, 0, 1, 6, 18}, places{1, 2, 0, 11, 83}},
	{"🙂", places{1, 0, 4, 3, 99}, places{1, 0, 3, 9, 5}, places{1, 0, 3, 3, 67}},
	{"order/2026-03-02/8f14e45f-ceea-467f-a0e6-7d5c1b0f3a9e", places{1, 2, 0, 11, 91}, places{1, 1, 1, 1, 21}, places{0, 1, 0, 4, 52}},
	{"\xff", places{1, 0, 5, 3, 63}, places{0, 0, 3, 0, 80}, places{0, 2, 0, 2, 6}},
	{"\x80\xfe\xfd", places{1, 2, 2, 5, 33}, places{0, 1, 6, 4, 16}, places{0, 0, 0, 6, 10}},
	{"\x00\x00\x00\x00\x00\x00\x00\x2a", places{0, 1, 6, 4, 52}, places{1, 1, 5, 7, 71}, places{1, 2, 5, 5, 81}},
	{strings.Repeat("x", 1000), places{0, 0, 3, 6, 46}, places{0, 0, 5, 6, 70}, places{1, 2, 6, 5, 61}},
}

func TestKeysGoWhereOtherClientsPutThem(t *testing.T) {
	for _, p := range placed {
		for partitioner, want := range map[config.Partitioner]places{config.Murmur2: p.murmur2, config.CRC32: p.crc32, config.FNV: p.fnv} {
			var got places
			for i, size := range sizes {
				got[i] = partition.Of(partitioner, []byte(p.key), size)
			}
			if got != want {
				t.Errorf("%v puts %.60q in %v of %v partitions, want %v", partitioner, p.key, got, sizes, want)
			}
		}
	}
}
