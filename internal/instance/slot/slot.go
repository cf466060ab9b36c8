// Package slot gives an instance its own directory and identity on a machine.
package slot

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/weirstream/weir/internal/wire"
)

// Version is the newest layout of a slot, Pebble's keys included.
const Version = 1

// A Slot is a locked directory.
type Slot struct {
	Dir string
	// InstanceID lasts as long as the directory, so that a restart takes its old
	// place in the group.
	InstanceID  string
	lock        *flock.Flock
	root, appID string
}

type identity struct {
	Version    int    `json:"version"`
	InstanceID string `json:"instanceId"`
	// Checksum is reckoned alike in every version, so that damage to the number above
	// is not taken for a newer release's work.
	Checksum uint32 `json:"checksum"`
}

func identityOf(version int, instanceID string) identity {
	return identity{version, instanceID, crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %s", version, instanceID))}
}

// Lock takes the app's lowest free slot under a directory, or under the user's cache
// folder if that is empty.
func Lock(root, appID string) (*Slot, error) {
	return lockAs(root, appID, strings.ToLower(rand.Text()[:12]))
}

// Renew takes a slot in place of one whose files have been deleted, and its lock perhaps with
// them. Another instance may have the old place by now. A new directory gets the old identity.
func (s *Slot) Renew() (*Slot, error) {
	s.Unlock()
	return lockAs(s.root, s.appID, s.InstanceID)
}

// lockAs gives the ID to a slot that has none.
func lockAs(root, appID, instanceID string) (*Slot, error) {
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("give a --state-dir: %w", err)
		}
		root = filepath.Join(cache, "weir")
	}
	for n := 0; ; n++ {
		s := &Slot{Dir: filepath.Join(root, appID, strconv.Itoa(n)), InstanceID: instanceID, root: root, appID: appID}
		locked, err := s.tryLock()
		if locked {
			if err = s.identify(); err == nil {
				return s, nil
			}
			s.Unlock()
		}
		if err != nil {
			return nil, fmt.Errorf("the state directory (--state-dir) cannot be used: %w", err)
		}
	}
}

func (s *Slot) tryLock() (bool, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return false, err
	}
	if err := closeToOthers(s.Dir); err != nil {
		return false, err
	}
	s.lock = flock.New(filepath.Join(s.Dir, "lock"))
	return s.lock.TryLock()
}

// closeToOthers is for a directory that a copy, a backup or a mount has left open. Its
// mode is all that guards Pebble's files.
func closeToOthers(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return fmt.Errorf("other users can read it: make it this user's own, or give another: %w", err)
	}
	return nil
}

func (s *Slot) identify() error {
	path := filepath.Join(s.Dir, "slot.json")
	encoded, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var id identity
	if json.Unmarshal(encoded, &id) == nil && id == identityOf(id.Version, id.InstanceID) {
		s.InstanceID = id.InstanceID
		return wire.CheckVersion(s.Dir, id.Version, Version)
	}
	// Nothing says what layout any data here has, and the changelogs have it all.
	if err := s.Wipe(); err != nil {
		return err
	}
	encoded, _ = json.Marshal(identityOf(Version, s.InstanceID)) // it has no type that can fail
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(append(encoded, '\n'))
	return errors.Join(err, file.Sync(), file.Close())
}

// DataDir returns where Pebble's files go.
func (s *Slot) DataDir() string { return filepath.Join(s.Dir, "pebble") }

// Wipe deletes the data, and keeps the identity.
func (s *Slot) Wipe() error { return os.RemoveAll(s.DataDir()) }

// Unlock frees the slot.
func (s *Slot) Unlock() { _ = s.lock.Close() }
