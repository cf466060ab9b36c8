package slot

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/internal/wire"
)

// reopen locks a slot that has data and that identity, and reports whether the data is kept.
func reopen(t *testing.T, stateDir string, identity []byte) (id string, kept bool, err error) {
	home := Slot{Dir: filepath.Join(stateDir, "app", "0")}
	if err := errors.Join(os.MkdirAll(home.DataDir(), 0o700), os.WriteFile(filepath.Join(home.Dir, "slot.json"), identity, 0o600)); err != nil {
		t.Fatal(err)
	}
	s, err := Lock(stateDir, "app")
	if err == nil {
		id = s.InstanceID
		s.Unlock()
	}
	_, missing := os.Stat(home.DataDir())
	return id, missing == nil, err
}

func TestNoFlippedBitStopsAnInstanceOrLendsItAnotherID(t *testing.T) {
	whole, _ := json.Marshal(identityOf(Version, "me"))
	dir := t.TempDir()
	for bit := range 8 * len(whole) {
		damaged := bytes.Clone(whole)
		damaged[bit/8] ^= 1 << (bit % 8)
		if id, kept, err := reopen(t, dir, damaged); err != nil || kept != (id == "me") {
			t.Fatalf("%s gives the ID %q and the error %v; data kept: %v", damaged, id, err, kept)
		}
	}
}

func TestANewerSlotIsRefusedAndKept(t *testing.T) {
	newer, _ := json.Marshal(identityOf(Version+1, "me"))
	if _, kept, err := reopen(t, t.TempDir(), newer); !errors.Is(err, wire.ErrNewer) || !kept {
		t.Errorf("the error is %v; data kept: %v", err, kept)
	}
}

func TestASlotThatOthersCouldReadIsClosedToThem(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "app", "0")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	s, err := Lock(root, "app")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Unlock()
	info, err := os.Stat(s.Dir)
	if err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the slot is %v: %v", info, err)
	}
}
