package kafka

import (
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Versions returns the newest request versions that Weir sends. Offsets are kept
// to those that name their topics, so that one reading of the answers serves every
// broker.
func Versions() *kversion.Versions {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 5)
	return versions
}
