// Package redissink writes a topic to Redis exactly once. A [Store] is a
// [processor.Committer]:
//
//	processor.Commit(sales.Read(t), "totals", store, func(r processor.Record[string, int64]) (redissink.Write, error) {
//		return redissink.Write{redissink.HIncrBy("totals", r.Key, r.Value)}, nil
//	})
package redissink

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/restore/redisconn"
	"github.com/weirstream/weir/processor"
)

// A Store is a Redis to commit to. Any number of sinks may share it.
type Store struct {
	client redis.UniversalClient
	prefix string
}

var _ processor.Committer[Write] = (*Store)(nil)

// Each call has its context's deadline too, which is sooner.
const timeout = 10 * time.Second

// Open returns a store. Redis need not be up yet, but one that may evict keys is refused,
// here or at the next commit. The prefix goes before every key. Redis Cluster is atomic only
// within a slot, so there the prefix must have a hash tag, as "{shop}:" does.
func Open(server config.Redis, prefix string) (*Store, error) {
	_, rest, _ := strings.Cut(prefix, "{")
	if tag, _, closed := strings.Cut(rest, "}"); server.Cluster && (!closed || tag == "") {
		return nil, fmt.Errorf("on Redis Cluster a sink's keys must share a slot with its offsets: give the prefix a hash tag, such as %q", "{shop}:")
	}
	client, err := redisconn.New(server, timeout)
	if err != nil {
		return nil, err
	}
	s := &Store{client: client, prefix: prefix}
	if err := s.refuseEviction(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close ends the store's connections.
func (s *Store) Close() error { return s.client.Close() }

const offsetPrefix = "weir-offset:"

func (s *Store) offsetKey(cursor processor.Cursor) string {
	return s.prefix + offsetPrefix + cursor.String()
}

// Offset returns the cursor's offset, or 0 if there is none.
func (s *Store) Offset(ctx context.Context, cursor processor.Cursor) (int64, error) {
	stored, err := s.client.Get(ctx, s.offsetKey(cursor)).Result()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	offset, _, _ := strings.Cut(stored, " ") // commit.lua may have added a note
	return strconv.ParseInt(offset, 10, 64)
}

//go:embed commit.lua
var commitSource string

var commitScript = redis.NewScript(evictionCheck + commitSource)

// Commit runs the batch's commands and moves its offset, in one script.
//
// If Redis refuses any command the offset stays, and the error names the command and the
// fix. A missing permission or a key of the wrong type is found before anything is applied.
// After any other refusal, such as INCRBY on a text, the next call goes on from that command.
func (s *Store) Commit(ctx context.Context, batch processor.Batch[Write]) error {
	keys, args := []string{s.offsetKey(batch.Cursor)}, []any{batch.From, batch.To}
	for _, write := range batch.Writes {
		args = append(args, len(write))
		for _, command := range write {
			keys, args = append(keys, s.prefix+command.Key), append(args, command.Name, len(command.Args))
			for _, arg := range command.Args {
				args = append(args, arg)
			}
		}
	}
	return stopIfUnsafe(commitScript.Run(ctx, s.client, keys, args...).Err())
}
