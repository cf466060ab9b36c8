package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore/redisconn"
)

// Every key expires, so nothing that a crash or a retired app leaves stays for good.
const (
	// lifetime is that of a checkpoint, from when an owner last looked at it.
	lifetime = 7 * 24 * time.Hour
	// unlistedLifetime is that of a layer in no manifest yet, from its last chunk.
	unlistedLifetime = 10 * time.Minute
)

// grace is how long layers that have been replaced stay for whoever is reading them.
func grace(bytes int64) time.Duration {
	const slowRead = 20 << 20 // bytes a second
	return time.Duration(2+bytes/slowRead) * time.Second
}

// redisTimeout bounds each dial, read and write, and so what a frozen Redis can add to a restore.
const redisTimeout = 2 * time.Second

// A redisServer holds a layer as a hash from 0, 1, … to its chunks, so that it expires, or is
// evicted, as a whole.
type redisServer struct {
	client redis.UniversalClient
	appID  string
}

func (v *Vault) useRedis(settings *config.Settings) error {
	client, err := redisconn.New(settings.Redis, redisTimeout)
	v.server, v.name, v.timeout = redisServer{client, settings.AppID}, "Redis", redisTimeout
	v.log = settings.Log().With("redis", settings.Redis)
	return err
}

// placeOf returns the manifest's key. The braces put it in one Cluster slot with its layers.
func (s redisServer) placeOf(store string, _ *plan.Topic, partition int32) place {
	return place(fmt.Sprintf("weir:{%s:%s:%d}", s.appID, store, partition))
}

func (s redisServer) close() { _ = s.client.Close() }

func (s redisServer) dropLayer(ctx context.Context, at place, l layer) {
	s.client.Unlink(ctx, at.of(l))
}

func (s redisServer) load(ctx context.Context, at place) (*manifest, error) {
	stored, err := s.client.Get(ctx, string(at)).Result()
	if errors.Is(err, redis.Nil) {
		return new(manifest), nil
	}
	if err != nil {
		return nil, err
	}
	return decode(at, stored)
}

func (s redisServer) putChunk(ctx context.Context, at place, l layer, table []byte) error {
	key, field := at.of(l), strconv.Itoa(l.Chunks)
	_, err := s.client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.HSet(ctx, key, field, sealChunk(key, field, table))
		tx.Expire(ctx, key, unlistedLifetime)
		return nil
	})
	if redis.IsExecAbortError(err) {
		return fmt.Errorf("it takes no writes, as when it is full: %w", err)
	}
	return err
}

func (s redisServer) getChunk(ctx context.Context, at place, l layer, number int) (table []byte, err error) {
	key, field := at.of(l), strconv.Itoa(number)
	chunk, err := s.client.HGet(ctx, key, field).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, errGone(key, field)
	}
	if err != nil {
		return nil, err
	}
	return openChunk(key, field, chunk)
}

// KEYS: the manifest, the layers that it is to list, and those that it is to drop.
// ARGV: the old text, the new (empty to delete), the lifetime, the grace, and the
// chunks of each listed layer. The client may send a command twice, so finding the
// new text there is success.
var swapScript = redis.NewScript(`
local stored = redis.call('GET', KEYS[1]) or ''
if stored ~= ARGV[1] and stored ~= ARGV[2] then return 'overtaken' end
local listed = #ARGV - 4
for i = 1, listed do
  if redis.pcall('HLEN', KEYS[1 + i]) ~= tonumber(ARGV[4 + i]) then return 'incomplete' end
end
if ARGV[2] == '' then
  redis.call('DEL', KEYS[1])
elseif stored == ARGV[2] then
  redis.call('EXPIRE', KEYS[1], ARGV[3])
else
  redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
end
for i = 2, #KEYS do
  redis.call('EXPIRE', KEYS[i], i <= 1 + listed and ARGV[3] or ARGV[4])
end
return 'done'`)

// swap is atomic, and renews the lifetime of what it keeps.
func (s redisServer) swap(ctx context.Context, at place, old, next *manifest) error {
	var text string
	if len(next.Layers) > 0 {
		text = next.encode(at)
	}
	oldBytes, _ := sizeOf(old.Layers)
	keys, args := []string{string(at)}, []any{old.stored, text, int(lifetime.Seconds()), int(grace(oldBytes).Seconds())}
	for _, l := range next.Layers {
		keys, args = append(keys, at.of(l)), append(args, l.Chunks)
	}
	for _, l := range old.Layers {
		if !l.in(next.Layers) {
			keys = append(keys, at.of(l))
		}
	}
	outcome, err := swapScript.Run(ctx, s.client, keys, args...).Text()
	switch outcome {
	case "overtaken":
		return errOvertaken
	case "incomplete":
		return errIncomplete
	case "done":
		next.stored = text
	}
	return err
}
