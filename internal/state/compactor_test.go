package state_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/state"
)

func TestCompactionsWaitAMomentAndThenKeepUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		db, err := state.Open("db", state.Options{FS: disk, Memory: 8 << 20, Log: slog.Default()})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		tablesAfter := func(flushes int) int {
			for n := range flushes {
				c, _ := db.Copy("store", 0)
				w := c.Writer()
				w.Set(fmt.Append(nil, n), []byte("value"))
				if w.Close(state.Mark{}) != nil || db.Flush() != nil {
					t.Fatal("the write failed")
				}
			}
			synctest.Wait()
			files, _ := disk.List("db")
			return strings.Count(strings.Join(files, " "), ".sst")
		}
		if tables := tablesAfter(20); tables != 20 {
			t.Errorf("at once, 20 flushes left %d tables", tables)
		}
		time.Sleep(time.Minute)
		if tables := tablesAfter(100); tables > 20 {
			t.Errorf("later, 100 more left %d tables", tables)
		}
	})
}
