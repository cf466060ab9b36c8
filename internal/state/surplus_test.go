package state_test

import (
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
)

func TestAWeighedStoreCountsWhatItsValuesTakeInMemory(t *testing.T) {
	db, err := state.Open("db", state.Options{FS: vfs.NewMem(), Memory: 8 << 20, Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	onDisk, err := db.Copy("store", 0)
	if err != nil {
		t.Fatal(err)
	}
	owner := &state.Owner{Fail: func(err error) { t.Fatal(err) }}
	store := state.NewStore(onDisk, owner)
	cache := state.CacheOf(store, codec.Bytes)
	store.Weigh()
	store.Weigh()
	const values, size = 100, 10_000
	for key := range byte(values) {
		cache.Put([]byte{key}, make([]byte, 1, size))
	}
	if got := owner.CachedBytes; got < values*size || got > values*size*11/10 {
		t.Errorf("%d bytes are counted, want about %d", got, values*size)
	}
	store.Rollback()
	if owner.CachedBytes != 0 {
		t.Errorf("an empty cache counts %d bytes", owner.CachedBytes)
	}
}
