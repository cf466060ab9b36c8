// Package redissink writes a topic to Redis exactly once. A [Store] is a
// [processor.Committer]:
//
//	processor.Commit(sales.Read(t), "totals", store, func(r processor.Record[string, int64]) (redissink.Write, error) {
//		return redissink.Write{redissink.HIncrBy("totals", r.Key, r.Value)}, nil
//	})
package redissink

import (
	"context"
	"errors"
	"fmt"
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

// Open returns a store that connects when it is first used. The prefix goes before
// every key. Redis Cluster is atomic only within a slot, so there the prefix must
// have a hash tag, as "{shop}:" does.
func Open(server config.Redis, prefix string) (*Store, error) {
	_, rest, _ := strings.Cut(prefix, "{")
	if tag, _, closed := strings.Cut(rest, "}"); server.Cluster && (!closed || tag == "") {
		return nil, fmt.Errorf("on Redis Cluster a sink's keys must share a slot with its offsets: give the prefix a hash tag, such as %q", "{shop}:")
	}
	client, err := redisconn.New(server, timeout)
	if err != nil {
		return nil, err
	}
	return &Store{client: client, prefix: prefix}, nil
}

// Close ends the store's connections.
func (s *Store) Close() error { return s.client.Close() }

func (s *Store) offsetKey(cursor processor.Cursor) string {
	return s.prefix + "weir-offset:" + cursor.String()
}

// Offset returns the cursor's offset, or 0 if there is none.
func (s *Store) Offset(ctx context.Context, cursor processor.Cursor) (int64, error) {
	offset, err := s.client.Get(ctx, s.offsetKey(cursor)).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return offset, err
}

// Redis has no rollback, so nothing may stop the script after its first write. That
// is the offset's, which is also the only one that a full Redis refuses. A command
// that fails is put on a list in its place, and the first such error is returned.
//
// KEYS: the offset, that list, and each command's key. ARGV: from, to, and then for
// each command its name, the number of its arguments, and those.
var commitScript = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '0') ~= ARGV[1] then
  return redis.error_reply('ERR the offset has moved')
end
redis.call('SET', KEYS[1], ARGV[2])
local at, failure = 3, ''
for key = 3, #KEYS do
  local last = at + 1 + tonumber(ARGV[at + 1])
  local ran, reply = pcall(function() return redis.pcall(ARGV[at], KEYS[key], unpack(ARGV, at + 2, last)) end)
  if not ran or type(reply) == 'table' and reply.err then
    local reason = type(reply) == 'table' and reply.err or tostring(reply)
    local command = {ARGV[at], KEYS[key]}
    for i = at + 2, last do command[#command + 1] = ARGV[i] end
    redis.pcall('RPUSH', KEYS[2], cjson.encode({error = reason, command = command}))
    if failure == '' then failure = reason end
  end
  at = last + 1
end
return failure`)

// Commit runs the batch's commands and moves its offset, in one script.
//
// A command that Redis refuses, such as INCRBY on a list, cannot undo the others. It
// is appended as JSON to the list PREFIXweir-refused, and Commit reports it though
// the offset has moved; the sink logs that, and goes on.
func (s *Store) Commit(ctx context.Context, batch processor.Batch[Write]) error {
	refused := s.prefix + "weir-refused"
	keys, args := []string{s.offsetKey(batch.Cursor), refused}, []any{batch.From, batch.To}
	for _, write := range batch.Writes {
		for _, command := range write {
			keys, args = append(keys, s.prefix+command.Key), append(args, command.Name, len(command.Args))
			for _, arg := range command.Args {
				args = append(args, arg)
			}
		}
	}
	failure, err := commitScript.Run(ctx, s.client, keys, args...).Text()
	if failure != "" {
		return fmt.Errorf("commands that Redis refused are in the list %q; the first error is: %s", refused, failure)
	}
	return err
}
