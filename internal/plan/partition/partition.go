// Package partition places keys in partitions as Kafka's clients do.
package partition

import (
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"

	"github.com/weirstream/weir/config"
)

// Of returns which of n partitions a producer with that partitioner gives a key.
func Of(partitioner config.Partitioner, key []byte, n int32) int32 {
	switch partitioner {
	case config.CRC32:
		return int32(crc32.ChecksumIEEE(key) % uint32(n))
	case config.FNV:
		hash := fnv.New32a()
		_, _ = hash.Write(key)
		p := int32(hash.Sum32()) % n // Sarama takes the sign off after dividing
		return max(p, -p)
	default:
		return (Murmur2(key) & 0x7fffffff) % n
	}
}

// Murmur2 is the hash of Kafka's Java client. franz-go has it too, but only
// behind a client's record type.
func Murmur2(key []byte) int32 {
	const seed, mix = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * mix
		hash = hash*mix ^ (word^word>>24)*mix
	}
	if len(key) > 0 {
		for i, b := range key {
			hash ^= uint32(b) << (8 * i)
		}
		hash *= mix
	}
	hash = (hash ^ hash>>13) * mix
	return int32(hash ^ hash>>15)
}
