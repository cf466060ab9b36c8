package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/storage"
)

func (p *program) saveCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "save APP --to PLACE --brokers HOST:PORT",
		Short: "Write a savepoint of an app, which may be running",
		Long:  "A place can hold many savepoints, of many apps. One that is saved by hand stays until it is deleted by hand.",
	}
	cmd.Flags().StringVar(&to, "to", "", "`PLACE` for the savepoint: a folder or s3://BUCKET/PREFIX (default that of --savepoints)")
	p.onApp(appCommand{Command: cmd, needsBrokers: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		place, blobs, err := c.openPlace("--to", to)
		if err != nil {
			return err
		}
		return c.withMover(ctx, func(ctx context.Context, mover move.Mover) error { return c.save(ctx, mover, place, blobs) })
	}})
	showMoverFlags(cmd)
	return cmd
}

// openPlace returns the one that a flag gives, or else that of --savepoints. A URL that opens has no password.
func (c *call) openPlace(flag, url string) (string, config.Storage, error) {
	place := c.Savepoints
	if url != "" {
		place = config.Place{URL: url}
	}
	if !place.Given() {
		return "", nil, usagef("give %s with a folder or s3://BUCKET/PREFIX", flag)
	}
	blobs, err := storage.Open(place)
	if err != nil {
		return "", nil, usagef("%s: %w", flag, err)
	}
	return place.URL, storage.Bounded(blobs), nil
}

// A savedRow is what `state save` prints.
type savedRow struct {
	Savepoint string    `json:"savepoint"`
	App       string    `json:"app"`
	At        time.Time `json:"at"`
	Entries   int64     `json:"entries"`
	Bytes     int64     `json:"bytes"`
	// Place is what `state restore --from` takes for just this one.
	Place string `json:"place,omitempty"`
}

func (c *call) save(ctx context.Context, mover move.Mover, place string, to config.Storage) error {
	if _, err := to.List(ctx, savepoint.Folder("-")); err != nil { // before the app is asked to pause
		return fmt.Errorf("no savepoint can be written there: %w", err)
	}
	stored, err := manifest.Read(ctx, mover.Cluster, c.graph.App)
	if err != nil {
		return err
	}
	if stored.IsBlank() {
		return fmt.Errorf("no app with the ID %s has run on this cluster, so there is no state to save: check --app-id and --brokers", c.AppID)
	}
	if _, err := manifest.Locate(ctx, mover.Cluster, c.graph, c.Abandon); err != nil {
		return err
	}
	mover.Progress("taking a cut", 0)
	taken, _, err := cut.Taker{Cluster: mover.Cluster, Graph: c.graph, Scratch: mover.Scratch, Abandon: c.Abandon}.Take(ctx)
	if err != nil {
		return err
	}
	info, err := savepoint.Write(ctx, to, taken, mover.Scratch, mover.Progress)
	if err != nil {
		return err
	}
	return printRows(c.program, savedRow{info.Name, info.App, info.At, info.Entries, info.Bytes, placeOf(place, info.Name)})
}

// placeOf returns a savepoint's own folder or prefix, unless its place has no URL.
func placeOf(place, name string) string {
	if place == "" {
		return ""
	}
	query := ""
	if at := strings.IndexByte(place, '?'); at >= 0 && strings.Contains(place, "://") {
		place, query = place[:at], place[at:]
	}
	return strings.TrimRight(place, "/") + "/" + savepoint.Folder(name) + query
}

// placeName names a place in a message.
func placeName(place string) string { return cmp.Or(place, "the app's storage for savepoints") }
