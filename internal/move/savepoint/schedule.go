package savepoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/wire"
)

// A Schedule is an instance that takes savepoints by itself.
type Schedule struct {
	App string
	// Origin is the ID of the manifest's topic. An app that starts afresh under the same ID, as
	// after the loss of its cluster, has another, and must not prune the only copies of its past.
	Origin   [16]byte
	Instance string
}

// origin begins the salt in the names of its savepoints.
func (s *Schedule) origin() string { return fmt.Sprintf("%08x", checksum(s.App, s.Origin[:])) }

func (s *Schedule) salt() string {
	return fmt.Sprintf("%s%04x", s.origin(), uint16(checksum(s.Instance, nil)))
}

// List is the function List for those that its app's instances have taken, unless a newer
// release has. It reads no other's header.
func (s *Schedule) List(ctx context.Context, in config.Storage) ([]Info, error) {
	own, err := list(ctx, in, root, "", func(named Info) bool {
		return named.Scheduled && named.App == shown(s.App) && strings.HasPrefix(named.Name[len(named.Name)-saltDigits:], s.origin())
	})
	return slices.DeleteFunc(own, func(info Info) bool { return errors.Is(info.Damage, wire.ErrNewer) }), err
}

// Probe tries, with a file of one instance's, all that a schedule needs of a place.
func Probe(ctx context.Context, in config.Storage, instance string) error {
	name, text := fmt.Sprintf("%sprobe-%08x", root, checksum(instance, nil)), []byte(magic)
	if err := in.Put(ctx, name, text); err != nil {
		return err
	}
	read, unread := in.Get(ctx, name)
	listed, unlisted := in.List(ctx, name)
	err := cmp.Or(unread, unlisted, in.Delete(ctx, name))
	if err == nil && (!bytes.Equal(read, text) || !slices.Contains(listed, name)) {
		return errors.New("the storage does not give back, or does not list, what it has just been given")
	}
	return err
}
