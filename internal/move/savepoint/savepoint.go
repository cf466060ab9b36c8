// Package savepoint keeps cuts of apps in a storage.
//
// A savepoint is a folder with a header and numbered parts. The parts are one stream of entries,
// cut at a fixed size whatever lies there, so that a thousand small partitions cost one file and a
// large record needs no large part. The header says which stretch is whose, and has the parts'
// checksums. It is written last: a savepoint exists from that moment, and never changes.
//
// A folder without a header may be a save that is under way or was killed, or a savepoint that has
// lost it. Only the last must stop a restore, and only the second may be cleared away. So whoever
// writes or deletes a folder keeps a lease in it, from before its first change until after its last.
package savepoint

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/weirstream/weir/internal/kafka"
)

// Info describes a savepoint.
type Info struct {
	// Name is its folder's. App is the app's ID, and AppName is empty if the manifest had none.
	Name, App, AppName string
	At                 time.Time
	// Entries counts those of its stores and repartitions, and Bytes is the size of its parts.
	Entries, Bytes int64
	// Scheduled means that the app took it by itself, and that nobody has renamed it since.
	Scheduled bool
	// Digest is that of its cut, and Erasures the last round of erasures that the cut had finished.
	Digest   string
	Erasures int
	// Generation is that of its manifest.
	Generation int
	// Damage, if set, is why its header cannot be read. The rest is then what its name shows.
	Damage error
}

const (
	root       = "savepoints/"
	headerFile = "header"
	leaseFile  = "unfinished"
	partPrefix = "part-"
)

func partFile(number int) string { return fmt.Sprintf("%s%06d", partPrefix, number) }

// Folder returns where in its place a savepoint lies.
func Folder(name string) string { return root + name }

// A name ends in a salt, which keeps apart two that are taken at once.
const timeLayout, saltDigits = "20060102T150405.000Z", 12

var givenName = regexp.MustCompile(`^(\d{8}T\d{6}\.\d{3}Z)-(.+)-(saved|scheduled)-[0-9a-f]{12}$`)

func nameOf(at time.Time, app string, schedule *Schedule) string {
	start := at.UTC().Format(timeLayout) + "-" + shown(app)
	if schedule != nil {
		return start + "-scheduled-" + schedule.salt()
	}
	return fmt.Sprintf("%s-saved-%0*x", start, saltDigits, rand.Uint64()>>(64-4*saltDigits))
}

// shown returns an app's ID as a name has it, which must fit in a file system's 255 bytes.
func shown(app string) string {
	if len(app) <= 200 {
		return app
	}
	return fmt.Sprintf("%s-%08x", app[:191], checksum(app, nil))
}

// parseName shows nothing but the name itself if a user has chosen it.
func parseName(name string) Info {
	match := givenName.FindStringSubmatch(name)
	if match == nil {
		return Info{Name: name}
	}
	at, _ := time.Parse(timeLayout, match[1])
	return Info{Name: name, App: match[2], At: at, Scheduled: match[3] == "scheduled"}
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

// title names a savepoint in an error. It has no name if the storage is its own folder.
func title(name string) string {
	if name == "" {
		return "the savepoint"
	}
	return fmt.Sprintf("the savepoint %.300s", name)
}

func damaged(name string, why error) error {
	return refuse("%s is damaged, as %w: copy it again, or use another (`state restore --from` takes one savepoint's own folder)", title(name), why)
}
