package franz

import (
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// versions returns the newest request versions that Weir sends. Offsets are kept
// to those that name their topics, so that one reading of the answers serves every
// broker.
func versions() *kversion.Versions {
	newest := kversion.Stable()
	newest.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	newest.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	newest.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 5)
	return newest
}
