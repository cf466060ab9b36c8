package move_test

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/savepoint"
)

// forgeries are replacements for any one match in a header.
var forgeries = []struct {
	pattern *regexp.Regexp
	with    []string
}{
	{regexp.MustCompile(`[:\[](-?\d+)[,\]}]`), []string{"-1", "0", "9", "2147483647"}},
	{regexp.MustCompile(`:(\[[^\[\]]*\])`), []string{"[]"}},
	{regexp.MustCompile(`[{,]"([^"]+)":`), []string{"unknown"}},
	{regexp.MustCompile(`:"([^"]+)"`), []string{""}},
}

func TestAForgedHeaderIsRefusedOrPlannedFor(t *testing.T) {
	s := newSite(t, 2)
	s.send(60)
	s.interrupt(chains)
	s.Kafka.Grow("app-in", 3)
	s.send(30)
	s.rescale(chains, 0)
	place := s.schedule(time.Hour, 1)
	s.Settings.MaxRate = 5
	i := s.Launch("a", chains, config.UntilCancelled)
	s.Run(time.Second)
	i.Stop()
	s.Check(s.Exit(i))
	name := s.savepoints()[0].Name
	file := savepoint.Folder(name) + "/header"
	header, err := place.Get(t.Context(), file)
	s.Check(err)
	_, body, _ := bytes.Cut(header, []byte("\n"))

	s.Recording = false
	random, planned, refused := rand.New(rand.NewPCG(1, 0)), 0, 0
	for _, forgery := range forgeries {
		for _, at := range forgery.pattern.FindAllSubmatchIndex(body, -1) {
			for _, with := range forgery.with {
				if random.IntN(5) > 0 { // all of them take too long
					continue
				}
				const start = "weir-savepoint 1 "
				forged := slices.Concat(body[:at[2]], []byte(with), body[at[3]:])
				sum := crc32.Checksum(append([]byte(start), forged...), crc32.MakeTable(crc32.Castagnoli))
				saved, err := savepoint.Open(t.Context(), withBlob{place, file, fmt.Appendf(nil, "%s%08x\n%s", start, sum, forged)}, name)
				if err == nil {
					client, mover := s.Mover(chains)
					err = s.Do(client, func(ctx context.Context) (err error) {
						defer func() {
							if cause := recover(); cause != nil {
								t.Errorf("%q at the end of %s: %v", with, body[max(at[2]-60, 0):at[3]], cause)
							}
						}()
						_, err = mover.Prepare(ctx, move.Options{Cut: saved, Rescale: at[2]%2 == 0})
						return err
					})
				}
				if err == nil {
					planned++
				} else {
					refused++
				}
			}
		}
	}
	if planned == 0 || refused == 0 {
		t.Errorf("%d are planned for and %d refused, so the forgeries prove nothing", planned, refused)
	}
}

// withBlob is a storage in which one blob is another.
type withBlob struct {
	config.Storage
	name string
	blob []byte
}

func (w withBlob) Get(ctx context.Context, name string) ([]byte, error) {
	if name == w.name {
		return w.blob, nil
	}
	return w.Storage.Get(ctx, name)
}
